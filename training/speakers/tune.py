"""Try other values of the thresholds, on conversations made of training data.

python -m training.speakers.tune MODEL VOICES DATA CACHE [--live] [--try same_voice=0.7,0.8 MIN_D_PRIME=4,99 ...]

CACHE keeps each word's embedding, so another value costs seconds.
"""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, groupby
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import numpy as np

from speechapp import Recognizer
from speechapp.recognition.speakers import bisecting, changes, clustering, labelling, naming, sessions
from speechapp.recognition.speakers.clustering import Calibration, Groups, weighted
from speechapp.recognition.speakers.labelling import phrases_in
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.storage import replacing
from training.speakers.conversations import Conversation, compilations, draw_conversations, interviews, lessons
from training.speakers.scoring import NameTally, Tally
from training.speakers.trials import OPTIONS, Trial, embedded
from training.speakers.voices import common_voice, librispeech, read_noises

T = TypeVar("T")
EXCERPT = 50  # seconds: a short call


def cached(path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        with replacing(path) as draft:
            draft.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def conversations(voices: Path, data: Path) -> Iterator[tuple[str, Conversation]]:
    readers, noises = librispeech(data / "speech"), read_noises(data)
    yield from draw_conversations(readers, common_voice(voices), noises)
    yield from (("sessions", each) for each in compilations(readers))
    yield from (("lesson", each) for each in lessons(readers))
    yield from (("interview", each) for each in interviews(data / "talk", Recognizer("parakeet"), noises))


def cached_conversations(voices: Path, data: Path, cache: Path) -> list[tuple[str, Conversation]]:
    return cached(cache / "conversations.pickle", lambda: list(conversations(voices, data)))


def trials_by_kind(heard: Sequence[tuple[str, Trial]]) -> dict[str, list[Trial]]:
    """Each group of eight gives smaller groups, and each interview gives parts."""
    kinds, rng = defaultdict(list), np.random.default_rng(0)
    for kind, trial in heard:
        alone = [trial.only([who]) for who in trial.speakers]
        if kind == "interview":
            kinds[kind].append(trial)
            kinds["alone"] += alone
            parts = groupby(trial.segments, lambda each: each.segment.start // EXCERPT)
            kinds["50 s"] += [replace(trial, segments=list(part)) for _, part in parts]
        elif len(alone) == 1:
            kinds[kind].append(trial)
        else:
            sizes = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8)
            kinds[kind] += [trial.only(rng.permutation(trial.speakers)[:size].tolist()) for size in sizes]
            sentences = [max(each.segments, key=lambda own: len(own.segment.words)) for each in alone]
            kinds["2 sentences"] += [replace(trial, segments=list(pair)) for pair in combinations(sentences, 2)][::3]
            kinds["looped"].append(replace(alone[0], segments=alone[0].segments * 3))
            kinds["2 of one"] += [
                replace(trial, segments=sorted(each.segments, key=lambda own: -len(own.segment.words))[:2])
                for each in alone
            ]
    return kinds


def speakers_row(kinds: dict[str, list[Trial]], calibration: Calibration, live: bool = False) -> str:
    cells = []
    for kind in (kind for kind in kinds if kind != "lesson"):
        tally = Tally()
        for trial in kinds[kind]:
            tally.add(trial.labelled(KnownVoices(calibration), live), trial.truth)
        replies = f" replies {tally.replies_right:.0f}%" if kind in ("interview", "together") else ""
        cells.append(f"{kind} {tally.wder:.1f} {tally.right_counts}/{tally.recordings}{replies}")
    return " | ".join(cells)


def names_row(kinds: dict[str, list[Trial]], calibration: Calibration, live: bool = False) -> str:
    """Each lesson is tried once, with one of every other reader, on the recordings with all their speakers."""
    prints = defaultdict(list)
    for lesson in kinds["lesson"]:
        phrases = weighted(phrases_in(lesson.segments))
        prints[lesson.speakers[0]].append(phrases.merged(np.zeros(len(phrases), int)))
    tally, names = NameTally(), list(prints)
    for turn in range(max(map(len, prints.values()))):
        rows: list[Groups] = [own[turn % len(own)] for own in prints.values()]
        known = KnownVoices(calibration, names, sum(rows[1:], rows[0]))
        for trial in (*kinds["apart"][11::12], *kinds["together"][11::12], *kinds["alone"][:8]):
            tally.add(trial.labelled(known, live), trial.truth, names)
    return str(tally)


def report(kinds: dict[str, list[Trial]], calibration: Calibration, settings: Sequence[str], live: bool) -> None:
    for name, _, values in (setting.partition("=") for setting in settings):
        row = names_row if name == "same_person" or hasattr(naming, name) else speakers_row
        for value in map(float, values.split(",")):
            if hasattr(calibration, name):
                print(name, value, row(kinds, replace(calibration, **{name: value}), live), flush=True)
                continue
            modules = clustering, bisecting, sessions, changes, labelling, naming
            module = next(each for each in modules if hasattr(each, name))
            with patch.object(module, name, value):
                print(name, value, row(kinds, calibration, live), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("voices", type=Path)
    parser.add_argument("data", type=Path, help="a folder with speech/, noise/ and talk/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--try", dest="settings", nargs="+", default=[])
    arguments = parser.parse_args()
    recognizer = Recognizer(arguments.model)
    embedder = recognizer.file_labeller(OPTIONS).embedder

    spoken = cached_conversations(arguments.voices, arguments.data, arguments.cache)
    heard = cached(
        arguments.cache / f"{embedder.fingerprint}.pickle",
        lambda: [embedded(recognizer, each.segments, each.samples) for _, each in spoken],
    )
    kinds = trials_by_kind([(kind, Trial(own, each.truth)) for (kind, each), own in zip(spoken, heard, strict=True)])
    print("WDER, and right counts:", speakers_row(kinds, embedder.calibration, arguments.live))
    print("Names:", names_row(kinds, embedder.calibration, arguments.live))
    report(kinds, embedder.calibration, arguments.settings, arguments.live)


if __name__ == "__main__":
    main()
