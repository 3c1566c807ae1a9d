"""Train Whisper's gate, which tells speech from other sound in each 80 ms of log-mel features.

python -m training.gate.whisper DATA VOICES CACHE assets/gate-whisper.safetensors
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.whisper.features import LogMel
from speechapp.engine.whisper.gate import BANDS, STRIDES, VERSION, gate_features
from training.gate.corpus import load_corpus
from training.gate.parakeet import OTHER, STEPS_PER_FRAME, UNSURE, draw_window, load_voices, report

WIDTH = 64
EXCERPT, BATCH = 40, 32  # frames; excerpts
FLOOR = -1.0  # of the features, whose peak is 1 and in which 0.25 is 10 dB


def draw(data: Path, voices: Path, cache: Path, windows: int) -> None:
    """The main part and a held-out part, each as one long row of windows."""
    corpora, recordings = load_corpus(data, cache), load_voices(data, voices)
    log_mel, work = LogMel.of(BANDS), Workspace()
    for held_out, corpus in enumerate(corpora):
        rng, arrays = np.random.default_rng([3, held_out]), defaultdict(list)
        part = [voice for number, voice in enumerate(recordings) if (number % 6 == 0) == held_out]
        for _ in range(windows // 8 if held_out else windows):
            window, labels, kinds = draw_window(corpus, part, rng)
            arrays["features"].append(gate_features(window, log_mel, work).astype(np.float16))
            arrays["labels"].append(labels[::STEPS_PER_FRAME])
            arrays["kinds"].append(kinds[::STEPS_PER_FRAME])
        np.savez(cache / f"{held_out}.npz", **{name: np.concatenate(parts) for name, parts in arrays.items()})


class Twin(nn.Module):
    """`LogMelGate` in PyTorch."""

    def __init__(self) -> None:
        super().__init__()
        kernels = [4 if stride > 1 else 5 for stride in STRIDES]
        self.convolutions = nn.ModuleList(
            nn.Conv1d(WIDTH if index else BANDS, WIDTH, kernel, stride, (kernel - 1) // 2)
            for index, (kernel, stride) in enumerate(zip(kernels, STRIDES, strict=True))
        )
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        x = features.mT
        for convolution, stride in zip(self.convolutions, STRIDES, strict=True):
            x = x + convolution(x).relu() if stride == 1 else convolution(x).relu()
        return self.head(x.mT)[..., 0]


def varied(features: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
    """Excerpts from these frames on, each moved in pitch, coloured and made quieter."""
    x = features[STEPS_PER_FRAME * starts[:, None] + torch.arange(STEPS_PER_FRAME * EXCERPT)].float()
    bands = (torch.arange(BANDS) + torch.randint(-2, 3, (len(x), 1))).clamp(0, BANDS - 1)
    colour = nn.functional.interpolate(0.08 * torch.randn(len(x), 1, 5), BANDS, mode="linear", align_corners=True)
    return x.gather(2, bands[:, None].expand_as(x)) + colour - 0.5 * torch.rand(len(x), 1, 1) ** 3


def fit(features: np.ndarray, labels: np.ndarray, steps: int) -> Twin:
    torch.manual_seed(0)
    gate, x, y = Twin(), torch.tensor(features), torch.tensor(labels)
    only_noise = (y == OTHER).unfold(0, EXCERPT, 1).all(1).nonzero()[:, 0]
    optimiser = torch.optim.AdamW(gate.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        starts, mixed = torch.randint(len(y) - EXCERPT, (BATCH,)), BATCH // 3
        batch, truth = varied(x, starts), y[starts[:, None] + torch.arange(EXCERPT)]
        # Two sounds at once, as in music. In each band the louder one hides the other.
        under = varied(x, only_noise[torch.randint(len(only_noise), (mixed,))])
        lower = under.amax((1, 2), keepdim=True) - batch[:mixed].amax((1, 2), keepdim=True)
        batch[:mixed] = torch.maximum(batch[:mixed], under - lower - 0.1 - 0.5 * torch.rand(mixed, 1, 1))
        odds, known = gate(batch.clamp(min=FLOOR)), truth != UNSURE
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(odds[known], truth[known].float()).backward()
        nn.utils.clip_grad_norm_(gate.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return gate.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with speech/, talk/ and noise/, each of *.opus at 16 kHz")
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/clips/*.mp3, less the tests' languages")
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--windows", type=int, default=3600)
    parser.add_argument("--steps", type=int, default=5000)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    if not (arguments.cache / "1.npz").exists():
        draw(arguments.data, arguments.voices, arguments.cache, arguments.windows)
    main_part, held_out = (np.load(arguments.cache / f"{part}.npz") for part in (0, 1))
    gate = fit(main_part["features"], main_part["labels"], arguments.steps)
    report(gate, held_out["features"], held_out["labels"], held_out["kinds"])
    save_file({name: value.half() for name, value in gate.state_dict().items()}, arguments.output, {"version": VERSION})


if __name__ == "__main__":
    main()
