"""Fit Parakeet's speaker head to the states that `training.speakers.head_features` has kept.

Linear discriminant analysis gives a first head, and a margin loss improves it.

python -m training.speakers.head VOICES READERS DATA CACHE assets/speaker-parakeet.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy import linalg
from torch.nn import functional

from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network
from speechapp.recognition.speakers.clustering import directions, sum_by_label
from training.speakers.head_features import SPEEDS
from training.speakers.scoring import equal_error_rate
from training.speakers.voices import everyone

DIMENSIONS = 128
CANDIDATES = 384  # of the analysis's directions, which the margin loss may mix
EPOCHS, BATCH = 4, 256
MARGIN, SHARPNESS = 0.15, 20  # a stretch's own voice must win by this much of a cosine; the logits' scale
JITTER = 0.3  # noise on the inputs, against their standard deviation
ENGLISH_SHARE = 0.75  # of the centre. Off-centre, all who speak a language would sound alike
SHRINKAGE = 0.2  # of the variation within a voice, towards its diagonal: there are few stretches for its size


def read_means(cache: Path) -> list[np.ndarray]:
    """Each stretch's mean state, the network's embedding of it, its number of frames and its speaker."""
    groups = [tuple(np.load(path).values()) for path in sorted(cache.glob("*.npz"))]
    *values, speakers = map(np.concatenate, zip(*groups, strict=True))
    return [*(each.astype(np.float64) for each in values), speakers]


def less_group_means(rows: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    means = sum_by_label(rows * weights[:, None], groups) / sum_by_label(weights, groups)[:, None]
    return rows - means[np.unique(groups, return_inverse=True)[1]]


def discriminants(means: np.ndarray, frames: np.ndarray, speakers: np.ndarray, languages: np.ndarray) -> np.ndarray:
    """The directions in which speakers of one language differ most, against how much one speaker varies."""
    within, total = (less_group_means(means, frames, groups) for groups in (speakers, languages))
    within, total = ((rows.T * frames) @ rows / frames.sum() for rows in (within, total))
    within += SHRINKAGE * np.diag(np.diag(within))
    return linalg.eigh(total, within)[1][:, ::-1][:, :CANDIDATES].T


def mix_by_margin(points: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """[DIMENSIONS, CANDIDATES], by additive-margin softmax, starting from the best of the discriminants."""
    torch.manual_seed(0)
    inputs = torch.tensor(points / points.std(), dtype=torch.float32)
    labels = torch.tensor(np.unique(speakers, return_inverse=True)[1])
    mix = torch.eye(DIMENSIONS, CANDIDATES, requires_grad=True)
    voices = torch.tensor(directions(sum_by_label(points[:, :DIMENSIONS], speakers)), dtype=torch.float32)
    optimiser = torch.optim.AdamW([mix, voices.requires_grad_()], 1e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            embeddings = (inputs[batch] + JITTER * torch.randn(len(batch), CANDIDATES)) @ mix.T
            cosines = functional.normalize(embeddings) @ functional.normalize(voices).T
            logits = SHARPNESS * (cosines - MARGIN * functional.one_hot(labels[batch], len(voices)))
            optimiser.zero_grad()
            functional.cross_entropy(logits, labels[batch]).backward()
            optimiser.step()
    return mix.detach().numpy()


def fit(
    means: np.ndarray, frames: np.ndarray, speakers: np.ndarray, languages: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A weight and a bias."""
    weight, is_english = discriminants(means, frames, speakers, languages), languages == "en"
    centre = ENGLISH_SHARE * means[is_english].mean(axis=0) + (1 - ENGLISH_SHARE) * means[~is_english].mean(axis=0)
    weight = mix_by_margin((means - centre) @ weight.T, speakers) @ weight
    weight /= np.linalg.norm((means - centre) @ weight.T, axis=1).mean()
    return weight, -weight @ centre


def error_over_pairs(embeddings: np.ndarray, speakers: np.ndarray) -> float:
    units, pairs = directions(embeddings), np.triu_indices(len(speakers), 1)
    cosines, same = (units @ units.T)[pairs], (speakers[:, None] == speakers)[pairs]
    return equal_error_rate(cosines[same], cosines[~same])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices", type=Path)
    parser.add_argument("readers", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    voices = everyone(arguments.voices, arguments.readers, arguments.data)
    means, _, frames, speakers = read_means(arguments.cache)
    languages = np.array([voices[speaker // len(SPEEDS)].language for speaker in speakers])
    held_out = np.array([voices[speaker // len(SPEEDS)].held_out for speaker in speakers])

    weight, bias = fit(*(array[~held_out] for array in (means, frames, speakers, languages)))
    error = error_over_pairs(means[held_out] @ weight.T + bias, speakers[held_out])
    print(
        f"{len(means):,} stretches of {len(set(speakers)):,} voices, of which {len(set(speakers[held_out]))} held out"
    )
    print(f"equal error rate on those: {error:.1f}%")
    fingerprint = load_network(find_source("parakeet")).fingerprint
    about = {"version": "1", "fingerprint": fingerprint}
    tensors = {"head.weight": weight, "head.bias": bias}
    save_file(
        {name: np.ascontiguousarray(value, np.float16) for name, value in tensors.items()}, arguments.output, about
    )


if __name__ == "__main__":
    main()
