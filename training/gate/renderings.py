"""Render two things that the gate's corpus lacks: words said on their own, and the sounds of many instruments.

python -m training.gate.renderings SOUNDFONT FOLDER
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from speechapp.audio import SAMPLE_RATE

# Not the voice of recordings/, so that the tests hear a stranger.
VOICES = ("en/en_US/john/medium/en_US-john-medium.onnx", "en/en_GB/cori/high/en_GB-cori-high.onnx")
WORDS = """yes no okay stop go hi hey bye thanks please sorry what why who how when where right left up down on off one
two three four five six seven eight nine ten zero wait next back help good fine sure true yeah well now here you me it
this that comma done start open close save send quit check cat dog fish sheep tea eat speak first last home wow"""

VOICE_LIKE_PROGRAMS = (52, 53, 54, 85, 91)  # General MIDI's choirs, which the gate need not stop
PROGRAMS = [program for program in range(128) if program not in VOICE_LIKE_PROGRAMS]
DRUMS = 9  # the channel on which each note is another percussion instrument
PIECE_SECONDS = 5
TICKS_PER_SECOND = 960  # MIDI's defaults: 480 to the beat, and two beats a second


def render_words(voice_file: str, folder: Path, rng: np.random.Generator) -> None:
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", voice_file + end) for end in ("", ".json")))
    for word in WORDS.split():
        config = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=rng.uniform(0.8, 1.3))
        [chunk] = voice.synthesize(word + rng.choice(list(".?!")), config)
        samples = soxr.resample(0.7 * chunk.audio_float_array, chunk.sample_rate, SAMPLE_RATE)
        soundfile.write(folder / f"{Path(voice_file).stem}-{word}.flac", samples, SAMPLE_RATE)


def part(channel: int, program: int, start: float, rng: np.random.Generator) -> list[tuple[float, mido.Message]]:
    """One instrument's notes for one piece, each message with its time."""
    events = [(start, mido.Message("program_change", channel=channel, program=program))]
    beat, centre = rng.uniform(0.08, 0.4), rng.integers(40, 82)
    chord = (0, 4, 7, 10)[: rng.choice([1, 1, 1, 3, 4])]
    time = start
    while time < start + PIECE_SECONDS - 0.3:
        length = beat * rng.choice([1, 1, 2, 4])
        end = min(time + length * rng.uniform(0.4, 1), start + PIECE_SECONDS - 0.1)
        root = rng.integers(35, 72) if channel == DRUMS else centre + rng.integers(-7, 8)
        for note in (int(root + interval) for interval in chord):
            events.append((time, mido.Message("note_on", channel=channel, note=note, velocity=rng.integers(50, 127))))
            events.append((end, mido.Message("note_off", channel=channel, note=note)))
        time += length
    return events


def render_music(pieces: list[dict[int, int]], soundfont: Path, path: Path, rng: np.random.Generator) -> None:
    """Improvise the pieces one after another. Each gives the program of every channel that plays in it."""
    events = [
        event
        for index, piece in enumerate(pieces)
        for channel, program in piece.items()
        for event in part(channel, program, index * PIECE_SECONDS, rng)
    ]
    events.sort(key=lambda event: event[0])
    waits = np.diff([round(time * TICKS_PER_SECOND) for time, _ in events], prepend=0)
    track = mido.MidiTrack(message.copy(time=int(wait)) for wait, (_, message) in zip(waits, events, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        score, sound = Path(scratch, "score.mid"), Path(scratch, "sound.wav")
        mido.MidiFile(tracks=[track]).save(score)
        subprocess.run(["fluidsynth", "-niq", "-g", "0.5", "-r", "32000", "-F", sound, soundfont, score], check=True)
        stereo, rate = soundfile.read(sound, dtype="float32")
    samples = soxr.resample(stereo.mean(axis=1), rate, SAMPLE_RATE)
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "OPUS", format="OGG") as file:
        for block in np.array_split(samples, len(pieces)):
            file.write(block)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("soundfont", type=Path, help="a General MIDI soundfont")
    parser.add_argument("folder", type=Path, help="where to write")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    (arguments.folder / "words").mkdir(parents=True, exist_ok=True)
    solos = [{0: program} for program in PROGRAMS * 2]
    bands = [{DRUMS: 0} | dict(enumerate(rng.choice(PROGRAMS, rng.integers(4)).tolist())) for _ in range(80)]
    render_music(solos, arguments.soundfont, arguments.folder / "solos.opus", rng)
    render_music(bands, arguments.soundfont, arguments.folder / "bands.opus", rng)
    for voice_file in VOICES:
        render_words(voice_file, arguments.folder / "words", rng)


if __name__ == "__main__":
    main()
