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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile

from benchmarks.sets import Bench, print_row, samples_of
from speechapp import Recognizer, Segment
from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.voices import remember_speaker
from training.speakers.conversations import Conversation, joined
from training.speakers.scoring import NameTally, Tally, Truth, truth_by_alignment
from training.speakers.trials import Trial, embedded
from training.speakers.voices import read_table

CONVERSATIONS = ("talk", "calls", "meeting")
LABELLERS = {"parakeet": "Parakeet", "base": "the network alone"}
UTTERANCES, TRIALS = 3, 10  # of each reader in an artificial conversation; conversations of each size
LESSON_SECONDS = 30
AUTO = DecodingOptions(speakers="auto")


@dataclass(frozen=True)
class Utterance:
    chapter: str
    spoken: Conversation


def transcribed(bench: Bench, name: str) -> Iterator[tuple[Path, Conversation]]:
    for row, heard in zip(bench.rows(name), bench.transcripts("parakeet", bench.ours("parakeet"), name), strict=True):
        path = Path(row["audio"])
        if name in CONVERSATIONS:
            truth = truth_by_alignment(heard.words, read_table(path.with_suffix(".tsv")))
        else:
            truth = dict.fromkeys(heard.words, Truth(path.stem.split("-")[0]))
        yield path, Conversation(samples_of(row), heard.segments, truth)


def conversation(readers: Mapping[str, list[Utterance]], size: int, rng: np.random.Generator) -> Conversation:
    chosen = [readers[reader] for reader in rng.permutation(sorted(readers))[:size]]
    turns = [own[index] for own in chosen for index in rng.permutation(len(own))[:UTTERANCES]]
    return joined(turns[index].spoken for index in rng.permutation(len(turns)))


def labelled(recognizer: Recognizer, spoken: Conversation, known: KnownVoices, live: bool = False) -> list[Segment]:
    return Trial(embedded(recognizer, spoken.segments, spoken.samples, live), spoken.truth).labelled(known, live)


def known_to(recognizer: Recognizer, lessons: Mapping[str, Sequence[Utterance]]) -> KnownVoices:
    """Each reader is remembered as `voices add` does it, from their lesson's first 30 s, in a folder that then goes."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, SPEECHAPP_DATA=folder):
        for reader, lesson in lessons.items():
            soundfile.write(
                path := Path(folder, "lesson.wav"),
                (spoken := joined(each.spoken for each in lesson)).samples,
                SAMPLE_RATE,
            )
            said = spoken.segments
            cut = (replace(each, words=tuple(w for w in each.words if w.end < LESSON_SECONDS)) for each in said)
            remember_speaker(reader, path, (each for each in cut if each.words))
        return recognizer.file_labeller(AUTO).known


def scored(recognizer: Recognizer, conversations: Iterable[Conversation], live: bool = False) -> Tally:
    tally, no_one = Tally(), known_to(recognizer, {})
    for spoken in conversations:
        tally.add(labelled(recognizer, spoken, no_one, live), spoken.truth)
    return tally


def print_speakers(bench: Bench, recognizer: Recognizer, readers: Mapping[str, list[Utterance]]) -> None:
    rng = np.random.default_rng(0)
    sets = [[spoken for _, spoken in transcribed(bench, name)] for name in (*CONVERSATIONS, "long")]
    print_row("WDER", *CONVERSATIONS, "Short replies right", "Right count", heading=True)
    for live in (False, True):
        tallies = [scored(recognizer, conversations, live) for conversations in sets]
        replies = f"{tallies[0].replies_right:.0f}% of {tallies[0].reply_words} words"
        counts = f"{sum(each.right_counts for each in tallies)} of {sum(each.recordings for each in tallies)}"
        print_row("live" if live else "files", *(each.wder for each in tallies[:3]), replies, counts)
    for size in range(1, 9):
        tally = scored(recognizer, (conversation(readers, size, rng) for _ in range(TRIALS)))
        print(f"{size} readers: counted right in {tally.right_counts} of {TRIALS}, WDER {tally.wder:.1f}")
    pairs = scored(recognizer, map(joined, combinations((own[0].spoken for own in readers.values()), 2)))
    print(f"2 readers with an utterance each: counted right in {pairs.right_counts} of {pairs.recordings}")


def print_names(recognizer: Recognizer, readers: Mapping[str, list[Utterance]]) -> None:
    """Half of the readers are remembered, and then the other half. A lesson's chapter is never tested on."""
    lessons, tests, rng = {}, {}, np.random.default_rng(0)
    for reader, own in readers.items():
        chapter = max(
            own, key=lambda one: sum(len(each.spoken.samples) for each in own if each.chapter == one.chapter)
        ).chapter
        lessons[reader] = [each for each in own if each.chapter == chapter]
        tests[reader] = [each for each in own if each.chapter != chapter]
    tallies: dict[str, NameTally] = defaultdict(NameTally)
    for names in (sorted(readers)[::2], sorted(readers)[1::2]):
        known = known_to(recognizer, {name: lessons[name] for name in names})
        for spoken in [conversation(tests, size, rng) for size in (2, 3, 4) for _ in range(TRIALS)]:
            tallies["conversations"].add(labelled(recognizer, spoken, known), spoken.truth, names)
            tallies["conversations, live"].add(labelled(recognizer, spoken, known, live=True), spoken.truth, names)
        for spoken in (each.spoken for own in tests.values() for each in own):
            tallies["single utterances"].add(labelled(recognizer, spoken, known), spoken.truth, names)
    print(*(f"Names in {kind}: {tally}" for kind, tally in tallies.items()), sep="\n")


def print_cost(bench: Bench, threads: int) -> None:
    recognizer, audio = Recognizer("parakeet", threads=threads), bench.rows("talk")[0]["audio"]
    recognizer.transcribe(audio, end=20, speakers="auto")
    for _ in range(3):
        times = [(time.perf_counter(), time.process_time())]
        for speakers in (None, "auto"):
            recognizer.transcribe(audio, end=240, speakers=speakers)
            times.append((time.perf_counter(), time.process_time()))
        wall, cpu = np.divide(*np.diff(times, axis=0)[::-1])
        print(f"With speakers, against without, taken in turns: {wall:.3f} by the clock, {cpu:.3f} in CPU time")


def print_meeting(bench: Bench, model: str, threads: int) -> None:
    """With the model's own words, from the file and from a stream."""
    recognizer, (row,) = Recognizer(model, threads), bench.rows("meeting")
    turns, stream = read_table(Path(row["audio"]).with_suffix(".tsv")), recognizer.stream(speakers="auto", voices=False)
    from_file = recognizer.transcribe(row["audio"], speakers="auto", voices=False).segments
    for how, segments in (("file", from_file), ("live", stream.feed(samples_of(row)) + stream.finish())):
        tally = Tally()
        tally.add(segments, truth_by_alignment([word for each in segments for word in each.words], turns))
        print(f"meeting with {model}, {how}: WDER {tally.wder:.2f}, {len({each.speaker for each in segments})} voices")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--meeting", nargs="*", default=["parakeet", "large", "base", "whisper-tiny"], metavar="MODEL")
    parser.add_argument("--cost", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    bench = Bench(arguments.speech, arguments.work, arguments.threads)
    if arguments.cost:
        return print_cost(bench, arguments.threads)
    readers = defaultdict(list)
    for path, spoken in transcribed(bench, "read"):
        reader, chapter, _ = path.stem.split("-")
        readers[reader].append(Utterance(chapter, spoken))
    for labeller, title in LABELLERS.items():
        print(f"\nLabelled by {title}")
        print_speakers(bench, bench.recognizer(labeller), readers)
        print_names(bench.recognizer(labeller), readers)
    for model in arguments.meeting:
        print_meeting(bench, model, arguments.threads)


if __name__ == "__main__":
    main()
