"""Find the directions that a channel moves most, or that many voices share. Recordings are compared with those shrunk.

python -m training.speakers.nuisance STATES assets/speaker-nuisance.safetensors

STATES is from `training.speakers.head_features`.
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from speechapp.recognition.speakers.clustering import directions, sum_by_label
from speechapp.recognition.speakers.embedding import HEAD, HEAD_SHARE
from speechapp.storage import asset_path
from training.speakers.head import less_group_means, read_means

RANK = 48  # directions that are shrunk
SHRINKAGE = 0.7  # of the covariance, towards the identity


def axes_of(embeddings: np.ndarray, frames: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """The rows A with which `x - x @ A.T @ A` whitens the largest spreads, between voices and within one."""
    voices = directions(sum_by_label(embeddings * frames[:, None], speakers))
    shifts = less_group_means(embeddings, frames, speakers)
    variances, axes = np.linalg.eigh(sum(rows.T @ rows / np.square(rows).sum() for rows in (voices, shifts)))
    kept = (variances / variances.mean() + SHRINKAGE) ** -0.5
    return np.ascontiguousarray((axes[:, -RANK:] * np.sqrt(1 - kept[-RANK:] / kept[-RANK - 1])).T, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("states", type=Path)
    parser.add_argument("output", type=Path)
    arguments, head = parser.parse_args(), load_file(asset_path(HEAD))
    states, alone, frames, speakers = read_means(arguments.states)
    from_head = states @ head["head.weight"].T + head["head.bias"]
    both = np.hstack([from_head * HEAD_SHARE**0.5, alone * (1 - HEAD_SHARE) ** 0.5])
    tensors = {f"axes.{rows.shape[1]}": axes_of(rows, frames, speakers) for rows in (both, alone)}
    save_file(tensors, arguments.output, {"version": "1"})


if __name__ == "__main__":
    main()
