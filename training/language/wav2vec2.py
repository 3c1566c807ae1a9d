"""Fit the weights in speechapp/recognition/ctc/language.py, which tell when `large` is not hearing English.

python -m training.language.wav2vec2 DATA VOICES ACCENTS
"""

import argparse
from itertools import chain
from pathlib import Path

import numpy as np

from speechapp.engine.kernels.workspace import Workspace
from speechapp.languages.codes import ENGLISH
from speechapp.models.catalogue import LARGE
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.language import measures
from speechapp.recognition.ctc.model import WINDOW, CtcModel
from speechapp.recognition.ctc.paths import greedy_words, log_softmax
from speechapp.recognition.stretches import evidence
from training.language import clips
from training.language.regression import fit, report

VOICES_PER_LANGUAGE, ENGLISH_CLIPS = 4, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with speech/ and talk/, each of *.opus at 16 kHz")
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/clips/*.mp3")
    parser.add_argument("accents", type=Path, help="speechocean762")
    arguments = parser.parse_args()
    model, work, rows = CtcModel(load_network(LARGE)), Workspace(), []
    for language, samples in chain(
        clips.common_voice(arguments.voices, VOICES_PER_LANGUAGE),
        clips.english(arguments.data, ENGLISH_CLIPS),
        clips.accented(arguments.accents, "train", 1),
    ):
        logits = model.logits(samples[:WINDOW], work)
        if logits is not None and (words := greedy_words(log_softmax(logits), model.alphabet)):
            rows.append((language != ENGLISH, measures(words), evidence(sum(len(word.text) for word in words))))
    is_foreign, x, factor = map(np.array, zip(*rows, strict=True))
    weight, bias = fit(x[:, :-1], is_foreign, 0.3)
    report((x[:, :-1] @ weight + bias) * factor, is_foreign, np.array([], str))
    print(f'"{model.network.fingerprint}": {tuple(round(float(each), 2) for each in (*weight, bias))},')


if __name__ == "__main__":
    main()
