"""Train the speaker network on the spectra that `training.speakers.features` left in CACHE.

python -m training.speakers.train DATA CACHE assets/speaker.safetensors [--steps N]

It goes on from CACHE/training.pt, if that is there.
"""

import argparse
import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from speechapp.engine.speaker.shape import DIMENSIONS
from training.speakers.augmentation import Channels
from training.speakers.features import WARPS
from training.speakers.muon import Muon
from training.speakers.network import Network, export
from training.speakers.scoring import equal_error_rate
from training.speakers.voices import read_noises

Speaker = list[np.ndarray]  # the clips of `features.Spectra`

BATCHES = ((40, 48), (64, 36), (80, 32), (96, 28), (140, 24))  # frames in a stretch, and speakers
SCALE, MARGIN = 24, 0.2  # of the additive-margin softmax
TEMPERATURE = 0.08  # of the contrastive loss


def stretch(clip: np.ndarray, warp: int, frames: int, rng: Generator) -> np.ndarray:
    """A random part, spoken a little faster or slower."""
    steps = (np.arange(frames) * rng.uniform(0.8, 1.25)).astype(int)
    first = rng.integers(max(1, clip.shape[2] - steps[-1]))
    return clip[int(rng.random() < 0.25), warp].take(first + steps, axis=0, mode="wrap")


def pair(speaker: Speaker, warp: int, frames: int, rng: Generator) -> list[np.ndarray]:
    """From two clips, if there are two."""
    return [stretch(speaker[clip], warp, frames, rng) for clip in np.resize(rng.permutation(len(speaker)), 2)]


def draw(speakers: Sequence[Speaker], chances: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Log spectra and their classes: two stretches each of two warps of each speaker."""
    frames, count = BATCHES[rng.integers(len(BATCHES))]
    chosen = rng.choice(len(speakers), count, replace=False, p=chances)
    voices = [(who, warp) for who in chosen for warp in rng.permutation(len(WARPS))[:2]]
    spectra = [each for who, warp in voices for each in pair(speakers[who], warp, frames, rng)]
    return np.array(spectra, np.float32), np.repeat([who * len(WARPS) + warp for who, warp in voices], 2)


def loss_of(embeddings: Tensor, classes: Tensor, centres: Tensor, margin: float) -> Tensor:
    units, rows = functional.normalize(embeddings), torch.arange(len(classes))
    cosines = units @ centres.T
    cosines[rows, classes] -= margin
    within_batch = (units @ units.T).fill_diagonal_(-1) / TEMPERATURE
    return functional.cross_entropy(SCALE * cosines, classes) + functional.cross_entropy(within_batch, rows ^ 1)


@torch.no_grad()
def held_out_error(network: Network, speakers: Sequence[Speaker], noises: Sequence[np.ndarray]) -> float:
    """The equal error rate between stretches of 1.6 s from different clips, each through a channel of its own."""
    rng = np.random.default_rng(1)
    spectra = [each for speaker in speakers for _ in range(2) for each in pair(speaker, WARPS.index(1), 160, rng)]
    units = functional.normalize(network(torch.from_numpy(Channels(noises, rng)(np.array(spectra, np.float32)))))
    cosines, who = (units[::2] @ units[1::2].T).numpy(), np.arange(len(units) // 2) // 2
    return equal_error_rate(cosines.diagonal(), cosines[who[:, None] != who])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with noise/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=1600)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    with (arguments.cache / "spectra.pickle").open("rb") as file:
        everyone, noises = pickle.load(file), read_noises(arguments.data)
    speakers, held_out = ([clips for held, clips in everyone if held == wanted] for wanted in (False, True))
    chances = np.sqrt([sum(clip.shape[2] for clip in speaker) for speaker in speakers])

    network = Network()
    centres = torch.zeros(len(speakers) * len(WARPS), DIMENSIONS, requires_grad=True)
    matrices = [layer.weight for layer in network.layers[1:]] + [network.head.weight]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    optimisers = (
        Muon(matrices),
        torch.optim.AdamW(others, weight_decay=0),
        torch.optim.SGD([centres]),
    )
    parts, saved, done = (network, *optimisers[:2]), arguments.cache / "training.pt", 0
    if saved.exists():
        done, centres.data, states = torch.load(saved)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    rng = np.random.default_rng(done)
    channels = Channels(noises, rng)
    for step in range(done + 1, arguments.steps + 1):
        pace = min(step / 20, 1, 0.02 + (1 - step / arguments.steps) / 0.6)
        for optimiser, rate in zip(optimisers, (0.008 * pace, 0.008 * pace, 0.6 + 0.9 * pace), strict=True):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
        spectra, classes = draw(speakers, chances / chances.sum(), rng)
        margin = MARGIN * min(1, step / 600) * min(1, spectra.shape[1] / 120)
        loss = loss_of(network(torch.from_numpy(channels(spectra))), torch.from_numpy(classes), centres, margin)
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        centres.data /= centres.data.norm(dim=1, keepdim=True).clamp(min=1)
        if step % 50 == 0:
            error = held_out_error(network.eval(), held_out, noises)
            print(f"step {step}: loss {loss.item():.2f}, equal error rate {error:.1f}%", flush=True)
            export(network.train(), arguments.output)
            torch.save((step, centres.data, [part.state_dict() for part in parts]), saved)


if __name__ == "__main__":
    main()
