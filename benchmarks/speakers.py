"""The figures of docs/speakers.md: real conversations, artificial ones of 1 to 8 readers, and remembered voices.

python -m benchmarks.speakers SPEECH WORK [--meeting large base whisper-tiny]
python -m benchmarks.speakers SPEECH WORK --cost    # only the time that speakers add

Parakeet's words are labelled twice: as Parakeet does it, and by the speaker network alone, as every other model does.
WORK keeps the transcripts.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile

from benchmarks.sets import Bench, print_row, samples_of
from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speakers.channels import moved
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.voices import remember_speaker
from training.speakers.scoring import NameTally, Tally, Truth, truth_by_alignment
from training.speakers.trials import Trial, embedded
from training.speakers.voices import read_table

CONVERSATIONS = ("talk", "calls", "meeting")
LABELLERS = {"parakeet": "Parakeet", "base": "the network alone"}
UTTERANCES, TRIALS = 3, 10  # of each reader in an artificial conversation; conversations of each size
LESSON_SECONDS = 30
AUTO = DecodingOptions(speakers="auto")


@dataclass(frozen=True)
class Recording:
    path: Path
    seconds: float
    trial: Trial

    @property
    def reader(self) -> str:
        return self.path.stem.split("-")[0]

    @property
    def chapter(self) -> str:
        return self.path.stem.split("-")[1]


def hear(bench: Bench, name: str, labeller: str) -> list[Recording]:
    recordings = []
    for row, heard in zip(bench.rows(name), bench.transcripts("parakeet", bench.ours("parakeet"), name), strict=True):
        path, samples = Path(row["audio"]), samples_of(row)
        if name in CONVERSATIONS:
            truth = truth_by_alignment(heard.words, read_table(path.with_suffix(".tsv")))
        else:
            truth = dict.fromkeys(heard.words, Truth(path.stem.split("-")[0]))
        trial = Trial(embedded(bench.recognizer(labeller), heard.segments, samples), truth)
        recordings.append(Recording(path, len(samples) / SAMPLE_RATE, trial))
    return recordings


def joined(recordings: Iterable[Recording]) -> Trial:
    """One after another. Each was recognised alone."""
    segments, truth, now = [], {}, 0.0
    for recording in recordings:
        for each in recording.trial.segments:
            segments.append(replace(each, segment=moved(each.segment, now)))
            truth |= dict.fromkeys(segments[-1].segment.words, Truth(recording.reader))
        now += recording.seconds
    return Trial(segments, truth)


def conversation(readers: Mapping[str, list[Recording]], size: int, rng: np.random.Generator) -> Trial:
    chosen = [readers[reader] for reader in rng.permutation(sorted(readers))[:size]]
    turns = [own[index] for own in chosen for index in rng.permutation(len(own))[:UTTERANCES]]
    return joined(turns[index] for index in rng.permutation(len(turns)))


def known_to(recognizer: Recognizer, lessons: Mapping[str, Sequence[Recording]]) -> KnownVoices:
    """Each reader is remembered as `voices add` does it, from their lesson's first 30 s, in a folder that then goes."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, SPEECHAPP_DATA=folder):
        for reader, lesson in lessons.items():
            samples = np.concatenate([samples_of({"audio": str(each.path)}) for each in lesson])
            soundfile.write(path := Path(folder, "lesson.wav"), samples, SAMPLE_RATE)
            said = (each.segment for each in joined(lesson).segments)
            cut = (replace(each, words=tuple(w for w in each.words if w.end < LESSON_SECONDS)) for each in said)
            remember_speaker(reader, path, (each for each in cut if each.words))
        return recognizer.labelling((), AUTO).known


def scored(trials: Iterable[Trial], known: KnownVoices, live: bool = False) -> Tally:
    tally = Tally()
    for trial in trials:
        tally.add(trial.labelled(known, live), trial.truth)
    return tally


def print_speakers(bench: Bench, labeller: str, readers: Mapping[str, list[Recording]]) -> None:
    no_one, rng = known_to(bench.recognizer(labeller), {}), np.random.default_rng(0)
    sets = [[each.trial for each in hear(bench, name, labeller)] for name in (*CONVERSATIONS, "long")]
    print_row("WDER", *CONVERSATIONS, "Short replies right", "Right count", heading=True)
    for live in (False, True):
        tallies = [scored(trials, no_one, live) for trials in sets]
        replies = f"{tallies[0].replies_right:.0f}% of {tallies[0].reply_words} words"
        counts = f"{sum(each.right_counts for each in tallies)} of {sum(each.recordings for each in tallies)}"
        print_row("live" if live else "files", *(each.wder for each in tallies[:3]), replies, counts)
    for size in range(1, 9):
        tally = scored((conversation(readers, size, rng) for _ in range(TRIALS)), no_one)
        print(f"{size} readers: counted right in {tally.right_counts} of {TRIALS}, WDER {tally.wder:.1f}")
    pairs = scored((joined(pair) for pair in combinations((own[0] for own in readers.values()), 2)), no_one)
    print(f"2 readers with an utterance each: counted right in {pairs.right_counts} of {pairs.recordings}")


def print_names(recognizer: Recognizer, readers: Mapping[str, list[Recording]]) -> None:
    """Half of the readers are remembered, and then the other half. A lesson's chapter is never tested on."""
    lessons, tests, rng = {}, {}, np.random.default_rng(0)
    for reader, own in readers.items():
        chapter = max(own, key=lambda one: sum(each.seconds for each in own if each.chapter == one.chapter)).chapter
        lessons[reader] = [each for each in own if each.chapter == chapter]
        tests[reader] = [each for each in own if each.chapter != chapter]
    tallies: dict[str, NameTally] = defaultdict(NameTally)
    for names in (sorted(readers)[::2], sorted(readers)[1::2]):
        known = known_to(recognizer, {name: lessons[name] for name in names})
        for trial in [conversation(tests, size, rng) for size in (2, 3, 4) for _ in range(TRIALS)]:
            tallies["conversations"].add(trial.labelled(known), trial.truth, names)
            tallies["conversations, live"].add(trial.labelled(known, live=True), trial.truth, names)
        for trial in (each.trial for own in tests.values() for each in own):
            tallies["single utterances"].add(trial.labelled(known), trial.truth, names)
    print(*(f"Names in {kind}: {tally}" for kind, tally in tallies.items()), sep="\n")


def print_cost(bench: Bench, threads: int) -> None:
    recognizer, audio, ratios = Recognizer("parakeet", threads=threads), bench.rows("talk")[0]["audio"], []
    recognizer.transcribe(audio, end=20, speakers="auto")
    for _ in range(3):
        times = [time.perf_counter()]
        for speakers in (None, "auto"):
            recognizer.transcribe(audio, end=240, speakers=speakers)
            times.append(time.perf_counter())
        ratios.append((times[2] - times[1]) / (times[1] - times[0]))
    print("With speakers, against without, taken in turns:", *(f"{ratio:.2f}" for ratio in ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--meeting", nargs="*", default=["large", "base", "whisper-tiny"], metavar="MODEL")
    parser.add_argument("--cost", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    bench = Bench(arguments.speech, arguments.work, arguments.threads)
    if arguments.cost:
        return print_cost(bench, arguments.threads)
    for labeller, title in LABELLERS.items():
        print(f"\nLabelled by {title}")
        readers = defaultdict(list)
        for recording in hear(bench, "read", labeller):
            readers[recording.reader].append(recording)
        print_speakers(bench, labeller, readers)
        print_names(bench.recognizer(labeller), readers)
    for model in arguments.meeting:
        recognizer = Recognizer(model, threads=arguments.threads)
        (transcript,) = bench.transcripts(model, recognizer.transcribe, "meeting")
        (row,), tally = bench.rows("meeting"), Tally()
        truth = truth_by_alignment(transcript.words, read_table(Path(row["audio"]).with_suffix(".tsv")))
        labelled = Trial(embedded(recognizer, transcript.segments, samples_of(row)), truth).labelled(
            known_to(recognizer, {})
        )
        tally.add(labelled, truth)
        print(f"meeting with {model}: WDER {tally.wder:.2f}, {len({each.speaker for each in labelled})} voices")


if __name__ == "__main__":
    main()
