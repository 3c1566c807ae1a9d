"""Artificial conversations: people who were recorded apart take turns in one room, or on one line.

No recogniser is needed. The speech is cut into stand-ins for words at its quietest moments.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal

from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.recognition.speakers.channels import moved
from speechapp.transcript import Segment, Word
from training.speakers.channels import add_noise, telephone, through_a_channel
from training.speakers.scoring import REPLY_WORDS, Truth, truth_by_alignment
from training.speakers.voices import STEP, Voice, levels, read_sound, read_table, without_pauses

WORD_STEPS = (18, 45)  # the shortest word and the longest
RUN_ON_SHARE = 0.12  # turns that follow with no pause, inside the same segment


@dataclass(frozen=True)
class Conversation:
    samples: np.ndarray
    segments: tuple[Segment, ...]
    truth: dict[Word, Truth]


def words_of(voice: Voice, seconds: float, skipped: float) -> Iterator[np.ndarray]:
    speech = np.concatenate([without_pauses(read_sound(clip)) for clip in voice.clips])
    speech = np.roll(speech, -round(skipped * SAMPLE_RATE))[: round(seconds * SAMPLE_RATE)]
    decibels, (shortest, longest), at = levels(speech), WORD_STEPS, 0
    while at + longest <= len(decibels):
        end = at + shortest + int(decibels[at + shortest : at + longest].argmin())
        yield speech[at * STEP : end * STEP]
        at = end


def with_effort(samples: np.ndarray, effort: float) -> np.ndarray:
    """From soft, at -1, to loud, at 1: 24 dB apart, and a raised voice is brighter too."""
    tilted = signal.lfilter([1, -0.6 * effort], [1], samples)
    return (tilted * (samples.std() / (tilted.std() + 1e-9) * 10 ** (0.6 * effort))).astype(np.float32)


def assemble(
    voices: Sequence[Voice],
    seconds: float,
    noises: Sequence[np.ndarray],
    rng: Generator,
    *,
    efforts: float = 0.3,
    short_share: float = 0.25,
    skipped: float = 0,
) -> Conversation:
    """Each voice speaks for up to `seconds`. With no noises, there is no shared channel either."""
    unsaid = {who: list(words_of(voice, seconds, skipped)) for who, voice in enumerate(voices)}
    parts: list[np.ndarray] = []
    segments: list[list[Word]] = []
    now, who, truth = 0, None, {}
    while left := [other for other, words in unsaid.items() if words]:
        who = rng.choice([other for other in left if other != who] or left)
        short, run_on = rng.random() < short_share, rng.random() < RUN_ON_SHARE
        for sentence in range(1 if short else rng.integers(1, 4)):
            count = rng.integers(1, REPLY_WORDS + 1) if short else rng.integers(3, 18)
            said, unsaid[who] = unsaid[who][:count], unsaid[who][count:]
            if not said:
                break
            if sentence or not run_on or not segments:
                parts.append(np.zeros(round(rng.uniform(0.1, 1) * SAMPLE_RATE), np.float32))
                now += len(parts[-1])
                segments.append([])
            parts.append(with_effort(np.concatenate(said), rng.uniform(-efforts, efforts)))
            for word in said:
                segments[-1].append(Word(" word", now / SAMPLE_RATE, (now + len(word)) / SAMPLE_RATE, 1.0))
                truth[segments[-1][-1]] = Truth(voices[who].name, short)
                now += len(word)
    samples = np.concatenate(parts)
    samples = through_a_channel(samples, noises, rng) if noises else samples / np.abs(samples).max()
    return Conversation(samples, tuple(Segment(tuple(words)) for words in segments), truth)


def draw_conversations(
    readers: Sequence[Voice], crowd: Sequence[Voice], noises: Sequence[np.ndarray]
) -> Iterator[tuple[str, Conversation]]:
    """Groups of eight, from which smaller groups can be picked, and then single readers who are loud and soft."""
    rng = np.random.default_rng(3)
    talkative = [voice for voice in crowd if voice.held_out and len(voice.clips) >= 5]
    for kind, pool, channel in (("apart", readers, []), ("together", readers, noises), ("together", talkative, noises)):
        for group in rng.permutation(len(pool))[: len(pool) // 8 * 8].reshape(-1, 8):
            yield kind, assemble([one_recording(pool[index]) for index in group], 20, channel, rng)
    by_length = sorted(readers, key=lambda voice: -max(clip.stat().st_size for clip in voice.clips))
    for place, voice in enumerate(by_length[:8]):
        yield "alone", assemble([one_recording(voice)], 140, noises if place % 2 else [], rng, efforts=0.7)


def joined(conversations: Iterable[Conversation]) -> Conversation:
    """One after another."""
    parts, segments, truth = [], [], {}
    for spoken in conversations:
        for segment in spoken.segments:
            segments.append(moved(segment, sum(map(len, parts)) / SAMPLE_RATE))
            truth |= {new: spoken.truth[old] for old, new in zip(segment.words, segments[-1].words, strict=True)}
        parts.append(spoken.samples)
    return Conversation(np.concatenate(parts), tuple(segments), truth)


def compilations(readers: Sequence[Voice]) -> Iterator[Conversation]:
    """Eight readers, with three utterances each, in any order. Six have chapters that were recorded on other days."""
    rng = np.random.default_rng(9)
    several, single = ([each for each in readers if (len(each.clips) > 1) == wanted] for wanted in (True, False))
    for _ in range(11):
        turns = [*rng.choice(several, 6, replace=False), *rng.choice(single, 2, replace=False)] * 3
        chapters = (replace(each, clips=(rng.choice(each.clips),)) for each in rng.permutation(turns))
        yield joined(
            assemble([each], rng.uniform(3, 10), [], rng, efforts=0, short_share=0, skipped=rng.uniform(0, 200))
            for each in chapters
        )


def one_recording(voice: Voice) -> Voice:
    """A reader's longest chapter. Common Voice's clips are single sentences, and are all kept."""
    longest = max(voice.clips, key=lambda clip: clip.stat().st_size)
    return replace(voice, clips=(longest,)) if longest.suffix == ".opus" else voice


def interviews(folder: Path, recognizer: Recognizer, noises: Sequence[np.ndarray]) -> Iterator[Conversation]:
    """Real ones, as they are and on a noisy telephone line. `<name>.tsv` has the turns of each `<name>.opus`."""
    rng = np.random.default_rng(4)
    for path in sorted(folder.glob("*.opus")):
        samples = np.concatenate(list(read_blocks(path)))
        transcript = recognizer.transcribe(samples)
        truth = truth_by_alignment(transcript.words, read_table(path.with_suffix(".tsv")))
        yield Conversation(samples, transcript.segments, truth)
        yield Conversation(telephone(add_noise(samples, noises, rng), rng), transcript.segments, truth)


def lessons(readers: Sequence[Voice]) -> Iterator[Conversation]:
    """30 s to learn a reader's voice from, out of each chapter that is in no conversation."""
    rng = np.random.default_rng(5)
    for reader in readers:
        for chapter in sorted(set(reader.clips) - set(one_recording(reader).clips)):
            yield assemble([replace(reader, clips=(chapter,))], 26, [], rng, efforts=0, short_share=0)
