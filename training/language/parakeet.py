"""Train the head that tells when Parakeet is hearing a language that it lacks.

python -m training.language.parakeet DATA VOICES ACCENTS CACHE assets/language-parakeet.safetensors
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet.language_head import VERSION
from speechapp.engine.parakeet.network import Parakeet
from speechapp.languages.codes import EUROPEAN
from speechapp.models.catalogue import PARAKEET
from speechapp.models.loading import load_network
from speechapp.recognition.stretches import evidence
from speechapp.recognition.transducer.features import window_features
from speechapp.recognition.transducer.gating import POSSIBLE_SPEECH, load_gate
from speechapp.recognition.transducer.language import confidence
from speechapp.recognition.transducer.search import greedy_tokens
from speechapp.recognition.transducer.vocabulary import Vocabulary
from training.language import clips
from training.language.regression import fit, report

DEPTHS = (12, 16, 20)
FOLDS = 5
PENALTY = 1000.0
FEWEST_FRAMES = 3


def describe(network: Parakeet, examples: Iterable[clips.Clip]) -> dict[str, np.ndarray]:
    """Each clip's mean states over its speech, the confidence of its words, and how many frames of speech it has."""
    work, gate, rows = Workspace(), load_gate(network), []
    vocabulary = Vocabulary(network.pieces, network.transducer.blank, network.frame_samples)
    assert gate
    for language, samples in examples:
        if (features := window_features(samples, network.log_mel, work)) is None:
            continue
        states, means = network.states(features, gate.depth, work), []
        if (is_speech := gate.speech_odds(states, work) >= POSSIBLE_SPEECH).sum() < FEWEST_FRAMES:
            continue
        for done, depth in zip((gate.depth, *DEPTHS), DEPTHS, strict=False):
            means.append(network.advance(states, done, depth, work)[is_speech].mean(axis=0))
        tokens = greedy_tokens(network.transducer, network.finish(states, DEPTHS[-1], work), work)
        words = [vocabulary.word(group) for group in vocabulary.group(tokens)]
        rows.append((language, np.concatenate(means), confidence(words), is_speech.sum()))
    return dict(
        zip(("language", "states", "confidence", "frames"), map(np.array, zip(*rows, strict=True)), strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with speech/ and talk/, each of *.opus at 16 kHz")
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/clips/*.mp3 and LANGUAGE/validated.tsv")
    parser.add_argument("accents", type=Path, help="speechocean762")
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--clips", type=int, default=60, help="of each language that Parakeet knows")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    network, parts = load_network(PARAKEET), []
    for name, examples in {
        "voices": clips.common_voice(arguments.voices, arguments.clips),
        "english": clips.english(arguments.data, clips.ENGLISH_PER_ROUND * arguments.clips),
        "accented": clips.accented(arguments.accents, "train", 2),
        "synthetic": clips.synthetic(arguments.voices),
    }.items():
        if not (path := arguments.cache / f"{name}.npz").exists():
            np.savez(path, **describe(network, examples))
        parts.append(np.load(path))
    language, states, sureness, frames = (
        np.concatenate([part[name] for part in parts]) for name in ("language", "states", "confidence", "frames")
    )

    # The head will meet languages that it has not heard, so it is weighed by how it does on those that are held out.
    is_foreign, held_out = ~np.isin(language, EUROPEAN), np.zeros(len(language))
    in_order = sorted(set(language), key=lambda code: (code in EUROPEAN, code))
    for fold in range(FOLDS):
        unheard = np.isin(language, in_order[fold::FOLDS])
        weight, bias = fit(states[~unheard], is_foreign[~unheard], PENALTY)
        held_out[unheard] = states[unheard] @ weight + bias
    usual = slice(sum(len(part["language"]) for part in parts[:2]))  # the others are there to be hard
    (scale, confidence_weight), offset = fit(np.c_[held_out, sureness][usual], is_foreign[usual], 1.0)
    odds = (scale * held_out + confidence_weight * sureness + offset) * np.array([*map(evidence, frames)])
    report(odds[usual], is_foreign[usual], language[usual])

    weight, bias = fit(states, is_foreign, PENALTY)
    tensors = {"confidence": np.array([confidence_weight])}
    for depth, part in zip(DEPTHS, np.split(scale * weight, len(DEPTHS)), strict=True):
        tensors |= {f"{depth}.weight": part[None], f"{depth}.bias": np.array([scale * bias + offset]) / len(DEPTHS)}
    metadata = {"version": VERSION, "depths": " ".join(map(str, DEPTHS)), "fingerprint": network.fingerprint}
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, arguments.output, metadata)


if __name__ == "__main__":
    main()
