"""Turn the Common Voice sample into mel spectra to train on.

python -m training.speakers.features VOICES CACHE
"""

import argparse
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.speaker.features import BANDS, mel_filters, power_spectra
from training.gate import effects
from training.speakers.voices import Voice, common_voice, read_sound, without_pauses

# Vocal tract length perturbation. Each warp of a speaker counts as another speaker. They share a microphone, so the
# network cannot get by with telling microphones apart.
WARPS = (0.83, 0.91, 1.0, 1.1, 1.2)
FILTERS = np.vstack([mel_filters(warp) for warp in WARPS])


@dataclass(frozen=True)
class Spectra:
    voice: Voice
    clips: list[np.ndarray]  # log power: [as recorded or in a room, warps, frames, bands]


def log_mel(samples: np.ndarray) -> np.ndarray:
    power = (power_spectra(samples.astype(np.float32)) @ FILTERS.T).reshape(-1, len(WARPS), BANDS)
    return np.log(power / power.mean() + 1e-8).transpose(1, 0, 2).astype(np.float16)


def spectra_of(voice: Voice, rng: Generator) -> Spectra:
    clips = []
    for path in voice.clips:
        if len(speech := without_pauses(read_sound(path))) >= SAMPLE_RATE:
            distant = effects.room(speech, rng)
            clips.append(np.stack([log_mel(speech), log_mel(distant)]))
    return Spectra(voice, clips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices", type=Path)
    parser.add_argument("cache", type=Path)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    heard = (spectra_of(voice, rng) for voice in common_voice(arguments.voices))
    kept = [(each.voice.held_out, each.clips) for each in heard if each.clips]
    with (arguments.cache / "spectra.pickle").open("wb") as file:
        pickle.dump(kept, file, protocol=5)
    print(len(kept), "speakers,", sum(clip.shape[2] for _, clips in kept for clip in clips) // 6000, "minutes")


if __name__ == "__main__":
    main()
