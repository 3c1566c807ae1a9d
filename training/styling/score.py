"""Score the weights in assets/ on the styled recordings, through the real segmenter.

python -m training.styling.score DATA CACHE
"""

import argparse
from pathlib import Path

from speechapp.engine.scheduler import Scheduler
from speechapp.jobs.scoring import score
from speechapp.models.catalogue import LANGUAGE
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.language_model import LanguageModel
from speechapp.recognition.ctc.styling.punctuator import DecoderPunctuator
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Punctuator, Segmenter
from training.styling.measure import Calls, styled_recordings


def replay(calls: Calls, punctuator: Punctuator | None) -> str:
    segmenter = Segmenter(DecodingOptions(verbatim=not punctuator), ["en"], punctuator)
    with Scheduler().turn() as turn:
        segments = [segment for call in calls for segment in segmenter.advance(*call, turn)] + segmenter.flush(turn)
    return " ".join(segment.text for segment in segments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds speech.tsv")
    parser.add_argument("cache", type=Path)
    args = parser.parse_args()

    punctuator = DecoderPunctuator.load(LanguageModel(load_network(LANGUAGE)))
    texts, recordings = zip(*styled_recordings(args.data, args.cache), strict=True)
    print("verbatim WER:", score(texts, [replay(calls, None) for calls in recordings])["wer"])
    print("styled:", score(texts, [replay(calls, punctuator) for calls in recordings]))


if __name__ == "__main__":
    main()
