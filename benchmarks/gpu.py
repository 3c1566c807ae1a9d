"""Parakeet on a GPU: its encoder against PyTorch's, an archive from start to end, and word errors against the CPU's.

python -m benchmarks.gpu [--manifest FILE…] [--hours 10] [--jobs 1 8 16] [--random-weights]

The archive is made of the manifests' recordings, or with none of the synthetic clips in recordings/.
"""

import argparse
import copy
import itertools
import statistics
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers
from tokenizers import Tokenizer, models

from benchmarks.machine import cpu_name
from benchmarks.originals import ParakeetFrames
from benchmarks.sets import print_row, samples_of
from speechapp import Recognizer, SpeechappError
from speechapp.audio import SAMPLE_RATE
from speechapp.engine.cores import default_threads
from speechapp.engine.cuda.agreement import relative_error
from speechapp.engine.cuda.discovery import open_device
from speechapp.engine.cuda.parakeet import run_encoder, upload_features
from speechapp.engine.cuda.workspace import CudaWorkspace
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet.features import normalise
from speechapp.jobs.manifest import read_manifest
from speechapp.jobs.scoring import score
from speechapp.models.catalogue import find_source
from speechapp.models.hub import Download
from speechapp.models.loading import load_network

RECORDINGS = Path(__file__).parent.parent / "recordings"
WINDOW_SECONDS, FILE_SECONDS = 30, 600
BATCHES = (1, 8, 32)
WARM_UPS, TURNS = 2, 7
TORCH_DEVICE = "cuda"
JOBS = (1, 8, 16)  # each has its own weights and batches on the GPU, so one for each core may not fit there


def save_random_parakeet(folder: Path) -> None:
    """Of the real shapes. It mostly moves on by two frames a step, so its search takes about as long as on speech."""
    torch.manual_seed(0)
    encoder = {"attention_bias": False, "convolution_bias": False, "scale_input": False, "num_mel_bins": 128}
    config = transformers.ParakeetTDTConfig(encoder_config=encoder, vocab_size=8193, blank_token_id=8192)
    model = transformers.ParakeetForTDT(config).eval()
    for tensor in model.state_dict().values():
        if tensor.ndim > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
    model.joint.head.bias[-6:] = torch.tensor([3, -9, 0, 9, 0, 0])  # the blank, and the durations
    model.generation_config.eos_token_id = None
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text("{}")
    pieces = map("".join, itertools.product(string.ascii_lowercase, string.ascii_lowercase, "aeioulmn", ("", "▁")))
    vocabulary = {piece[::-1]: token for token, piece in zip(range(8192), pieces, strict=False)}
    Tokenizer(models.BPE(vocabulary, [])).save(str(folder / "tokenizer.json"))


def medians(runs: Sequence[Callable[[], object]]) -> list[float]:
    """In seconds, taken in turns. Each run waits for the GPU at its end."""
    seconds: list[list[float]] = [[] for _ in runs]
    for _ in range(WARM_UPS + TURNS):
        for run, own in zip(runs, seconds, strict=True):
            began = time.perf_counter()
            run()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[WARM_UPS:]) for own in seconds]


def time_encoders(model: str, speech: np.ndarray) -> None:
    """From features on the GPU to frames on the GPU. PyTorch has its position keys as constants, as we have."""
    source, work = find_source(model), CudaWorkspace(open_device())
    network, size = load_network(source, "float32"), WINDOW_SECONDS * SAMPLE_RATE
    samples, cpu = np.resize(speech, (max(BATCHES), size)), Workspace(default_threads())
    windows, taps = (
        [normalise(network.log_mel(each, cpu)) for each in samples],
        [(len(network.layers), network.projection)],
    )
    torch.backends.cudnn.allow_tf32 = False
    whole = transformers.ParakeetForTDT.from_pretrained(source.folder or Download(source).file("config.json").parent)
    whole, inputs = whole.float().eval().to(TORCH_DEVICE), torch.tensor(np.array(windows), device=TORCH_DEVICE)
    exact = ParakeetFrames(copy.deepcopy(whole), inputs[:1])(inputs[:1])[0].cpu().numpy()

    def row(count: int) -> None:
        features, stages, lengths = upload_features(network.subsampling, windows[:count], work)
        halves = inputs[:count].half()
        peer = ParakeetFrames(copy.deepcopy(whole).half(), halves)

        def ours() -> np.ndarray:
            return work.download(run_encoder(network, taps, features, stages, work)[0][: lengths[0]])

        def theirs() -> np.ndarray:
            return peer(halves)[0].float().cpu().numpy()

        seconds, errors = medians([ours, theirs]), [f"{relative_error(run(), exact):.2%}" for run in (ours, theirs)]
        print_row(count, *(1000 * each for each in seconds), seconds[1] / seconds[0], *errors)

    print(f"{work.device.name}, {cpu_name()}, {default_threads()} cores\n")
    columns = "Ours, ms", "PyTorch fp16, ms", "Times as fast", "Our error against fp32", "PyTorch's"
    print_row(f"Windows of {WINDOW_SECONDS} s", *columns, heading=True)
    for count in BATCHES:
        row(count)


def time_archive(model: str, speech: np.ndarray, hours: float, jobs: Sequence[int], folder: Path) -> list[str]:
    """The whole command, on FLAC files that all differ, with warm caches. Returns what the runs that failed said."""
    count, size = max(1, round(hours * 3600 / FILE_SECONDS)), FILE_SECONDS * SAMPLE_RATE
    (audio := folder / "audio").mkdir()

    def write(index: int) -> None:
        soundfile.write(audio / f"{index}.flac", np.resize(np.roll(speech, index * 1_234_567), size), SAMPLE_RATE)

    with ThreadPoolExecutor(default_threads()) as pool:
        list(pool.map(write, range(count)))
    print()
    print_row(f"{count} files of {FILE_SECONDS} s: --jobs", "Seconds", "Times real time", heading=True)
    failures = []
    for number in jobs:
        options = [
            f"--model={model}",
            "--backend=cuda",
            f"--jobs={number}",
            f"--output-dir={folder / f'text-{number}'}",
        ]
        command, began = [sys.executable, "-m", "speechapp", "transcribe", str(audio), *options], time.perf_counter()
        if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
            failures.append(f"--jobs {number}: {result.stderr}")
            continue
        seconds = time.perf_counter() - began
        print_row(number, seconds, round(count * FILE_SECONDS / seconds))
    return failures


def compare_errors(model: str, manifests: Sequence[Path]) -> None:
    recognizers = [Recognizer(model, backend=backend) for backend in ("cuda", "cpu")]
    print()
    print_row("WER", "GPU", "CPU, int8", heading=True)
    for manifest in manifests:
        rows = read_manifest(manifest)
        heard = ([each.transcribe(row["audio"]).text for row in rows] for each in recognizers)
        print_row(manifest.stem, *(score([row["text"] for row in rows], texts)["wer"] for texts in heard))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--manifest", type=Path, nargs="*", default=[])
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--jobs", type=int, nargs="+", default=sorted({min(each, default_threads()) for each in JOBS}))
    parser.add_argument("--random-weights", action="store_true", help="where the checkpoint cannot be had")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    rows = [row for manifest in options.manifest for row in read_manifest(manifest)]
    speech = np.concatenate(
        [samples_of(row) for row in rows or [{"audio": str(each)} for each in sorted(RECORDINGS.glob("*.flac"))]]
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), "parakeet"
        open_device().enter()
        if options.random_weights:
            print("With random weights, which have no speech gate and give no word errors.")
            save_random_parakeet(folder / "model")
            model = str(folder / "model")
        # This packs, compiles and checks.
        Recognizer(model, backend="cuda").transcribe(speech[: WINDOW_SECONDS * SAMPLE_RATE])
        if torch.cuda.is_available():
            time_encoders(model, speech)
            torch.cuda.empty_cache()
        else:
            print(f"PyTorch {torch.__version__} sees no GPU, so the encoders are not compared.")
        failures = time_archive(model, speech, options.hours, options.jobs, folder)
        if options.manifest and not options.random_weights:
            compare_errors(model, options.manifest)
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    try:
        main()
    except SpeechappError as error:
        sys.exit(str(error))
