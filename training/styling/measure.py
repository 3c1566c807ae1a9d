"""Measure the pauses and letter probabilities of real speech, for training to draw from.

python -m training.styling.measure DATA CACHE
"""

import argparse
import json
import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

import jiwer
import numpy as np

from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.jobs.manifest import read_manifest
from speechapp.recognition.segments import Segmenter
from speechapp.text.words import HeardWord
from training.styling.corpus import label

Calls = list[tuple[Sequence[HeardWord], int]]

MEASUREMENTS = Path(__file__).with_name("measurements.json")
QUANTILES = (np.arange(200) + 0.5) / 200


def styled_recordings(data: Path, cache: Path) -> Iterator[tuple[str, Calls]]:
    """Each styled recording's text, and what the stream told its segmenter. The acoustic model runs only once."""
    for row in read_manifest(data / "speech.tsv"):
        if row["styled"] == "yes":
            cached = cache / "heard" / f"{Path(row['audio']).stem}.pkl"
            if not cached.exists():
                with mock.patch.object(Segmenter, "advance", return_value=[]) as advance:
                    Recognizer().transcribe(row["audio"], verbatim=True)
                cached.parent.mkdir(parents=True, exist_ok=True)
                cached.write_bytes(pickle.dumps([call.args[:2] for call in advance.call_args_list]))
            yield row["text"], pickle.loads(cached.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds speech.tsv")
    parser.add_argument("cache", type=Path)
    args = parser.parse_args()

    pauses: dict[str, list[float]] = defaultdict(list)
    letters: dict[str, list[float]] = defaultdict(list)
    for text, calls in styled_recordings(args.data, args.cache):
        written, heard = label(text), [word for words, _ in calls for word in words]
        reference, hypothesis = [" ".join(word.text.lower() for word in words) for words in (written, heard)]
        for run in jiwer.process_words(reference, hypothesis).alignments[0]:
            words = heard[run.hyp_start_idx : run.hyp_end_idx]
            letters["right" if run.type == "equal" else "wrong"] += [p for w in words for p in w.letter_probabilities]
            if run.type == "equal":
                for word, later, (_, mark) in zip(words, words[1:], written[run.ref_start_idx :], strict=False):
                    pauses[{"": "none", ",": "comma"}.get(mark, "end")].append((later.start - word.end) / SAMPLE_RATE)

    measured = {
        name: {kind: np.quantile(values, QUANTILES).round(3).tolist() for kind, values in sorted(kinds.items())}
        for name, kinds in (("pauses", pauses), ("letters", letters))
    }
    MEASUREMENTS.write_text(json.dumps(measured) + "\n", encoding="utf-8")
    for kind, values in (pauses | letters).items():
        print(f"{kind}: {len(values)}, with deciles {np.quantile(values, np.arange(1, 10) / 10).round(2)}")


if __name__ == "__main__":
    main()
