"""Train the language model's two-way head: given a short pause after these words, does the sentence end here?

python -m training.styling.train_sentence_end CACHE assets/sentence_end.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

from speechapp.text.words import SENTENCE_ENDS
from training.styling.examples import Speakers


def chance_of_pause(mark: str) -> float:
    """The head is asked only in a pause, so each word counts as often as a pause would follow it."""
    speakers, rng = Speakers(), np.random.default_rng(0)
    return float(np.mean([speakers.pauses([mark] * 20, rng) >= 0.5 for _ in range(1000)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    cached = np.load(args.cache / "sentence_end.npz")
    marks, kinds = np.unique(cached["marks"], return_inverse=True)
    states = torch.from_numpy(cached["states"]).float()
    ends = torch.from_numpy(np.isin(marks, SENTENCE_ENDS)[kinds]).float()
    counts = torch.tensor([chance_of_pause(mark) for mark in marks])[kinds]
    held_out, training = slice(len(states) // 10), slice(len(states) // 10, None)

    # A few of the states' dimensions are huge and almost constant. Whitening lets the optimiser converge, and the
    # head, which has no bias, finds one among them. The floor keeps it off directions that int8 noise would swamp.
    sample = states[training][:20_000].double()
    variances, axes = torch.linalg.eigh(sample.T @ sample / len(sample))
    whiten = (axes / (variances + 0.1 * variances.median()).sqrt()).float()
    weight = torch.zeros(states.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = states[training] @ (whiten @ weight)
        value = F.binary_cross_entropy_with_logits(logits, ends[training], counts[training]) / counts.mean()
        value = value + 1e-3 * weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    difference = (whiten @ weight).detach()
    save_file({"weight": torch.stack([-difference, difference]) / 2}, args.output, metadata={"version": "1"})

    probabilities = (states[held_out] @ difference).sigmoid()
    for threshold in (0.5, 0.7, 0.8, 0.9):
        said, wanted = (probabilities >= threshold) * counts[held_out], ends[held_out] * counts[held_out]
        right = (said * ends[held_out]).sum()
        print(f"held out, at {threshold}: precision {right / said.sum():.1%}, recall {right / wanted.sum():.1%}")


if __name__ == "__main__":
    main()
