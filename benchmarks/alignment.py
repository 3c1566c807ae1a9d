"""How many words `align` puts inside their own utterance, for chapters that were joined from utterances.

python -m benchmarks.alignment MANIFEST    # each chapter has a .tsv beside it, with start, end and text
"""

import argparse
import csv
from pathlib import Path

from speechapp import Recognizer
from speechapp.audio.recordings import Recording
from speechapp.jobs.manifest import read_manifest
from speechapp.recognition.alignment.aligner import align, hear
from speechapp.recognition.alignment.script import load_script

TOLERANCE = 0.1  # seconds


def measure(recognizer: Recognizer, audio: Path) -> tuple[int, int, int]:
    """The chapter's words, those inside their utterance, and those reported as missing."""
    with audio.with_suffix(".tsv").open(encoding="utf-8") as file:
        utterances = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    spans = [(float(row["start"]), float(row["end"])) for row in utterances for _ in load_script(row["text"]).words]
    script = load_script(" ".join(row["text"] for row in utterances))
    alignment = align(script, *hear(recognizer, Recording(audio.name, audio), lambda seconds: None))
    left_out = [passage for passage in alignment.unheard if not passage.kept]
    missing = {passage.first + offset for passage in left_out for offset in range(len(passage.words))}
    found = [span for index, span in enumerate(spans) if index not in missing]
    inside = sum(
        start - TOLERANCE <= word.start and word.end <= end + TOLERANCE
        for word, (start, end) in zip(alignment.transcript.words, found, strict=True)
    )
    return len(script.words), inside, len(missing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    recognizer = Recognizer(arguments.model, arguments.threads)
    counts = [measure(recognizer, Path(row["audio"])) for row in read_manifest(arguments.manifest)]
    words, inside, missing = map(sum, zip(*counts, strict=True))
    print(f"{inside} of {words} words inside their utterance ({inside / words:.2%}); {missing} reported as missing")


if __name__ == "__main__":
    main()
