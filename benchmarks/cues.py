"""How many subtitle cues are too fast to read, and how many of those the speech itself forces.

python -m benchmarks.cues JSON...    # transcripts, as `speechapp transcribe -f json` writes them
"""

import argparse
import itertools
from pathlib import Path

from speechapp.formats.cue_times import GAP_MS, LONGEST_MS, SHORTEST_MS
from speechapp.formats.cues import build_cues
from speechapp.formats.layout import Layout
from speechapp.formats.readers import read_transcript
from speechapp.transcript import Transcript, milliseconds


def is_over(cps: float, text: str, time: int) -> bool:
    return 1000 * len(text) > cps * time


def counts(transcript: Transcript, cps: float) -> tuple[int, ...]:
    """All cues, and those that are over `cps`, spoken faster, with no room to be slower, and of a wrong length."""
    cues = build_cues(transcript, Layout(), labelled=False)
    words = iter([word for word in transcript.words for _ in word.word.split()])
    spans = [
        (milliseconds(own[0].start), milliseconds(own[-1].end))
        for own in (list(itertools.islice(words, len(cue.text.split()))) for cue in cues)
    ]
    rooms = [min(LONGEST_MS, after[0] - GAP_MS - span[0]) for span, after in itertools.pairwise(spans)] + [LONGEST_MS]
    return (
        len(cues),
        sum(is_over(cps, cue.text, cue.end - cue.start) for cue in cues),
        sum(is_over(cps, cue.text, end - start) for cue, (start, end) in zip(cues, spans, strict=True)),
        sum(is_over(cps, cue.text, room) for cue, room in zip(cues, rooms, strict=True)),
        sum(not SHORTEST_MS <= cue.end - cue.start <= LONGEST_MS for cue in cues),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path, nargs="+")
    transcripts = list(map(read_transcript, parser.parse_args().transcripts))
    for cps in (20, 17):
        cues, over, spoken, forced, odd = map(sum, zip(*(counts(each, cps) for each in transcripts), strict=True))
        print(
            f"over {cps} characters a second: {over} of {cues} cues; {spoken} are spoken that fast, and {forced} "
            "would be over it even if shown from their first word until the next cue's"
        )
    print(f"{odd} cues are shorter than 5/6 s or longer than 7 s")


if __name__ == "__main__":
    main()
