"""Checks of everything that a live run needs, each fault with its cure."""

import shutil
import tempfile
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speechapp.audio import SAMPLE_RATE, portaudio
from speechapp.audio.devices import SYSTEM, find_device, input_devices
from speechapp.audio.level import FLOOR_DB, LevelMeter
from speechapp.audio.microphone import Microphone
from speechapp.audio.sources import DeviceError, Dropout
from speechapp.engine.cuda import INSTALL, GpuError, NoGpuError, is_installed
from speechapp.errors import SpeechappError
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress, Step
from speechapp.storage import cache_folder, data_folder

if TYPE_CHECKING:
    from speechapp import Recognizer

LEVEL_TEST_SECONDS = 2
FAINT_DB = -60  # even a quiet room is louder than this
WINDOW_SECONDS = 5
KEEPS_UP_SECONDS = 2.5  # for a window: overlap, search and styling nearly double the work
LOW_SPACE = 200e6  # bytes; an hour of backlog
GPU_CURE = "Mend that, or use --backend cpu."


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    cure: str = ""  # there is one for every fault
    is_fault: bool = False


def fault(subject: str, detail: str, cure: str) -> Finding:
    return Finding(subject, detail, cure, is_fault=True)


def examine(device: str | None, model: ModelOptions, progress: Progress) -> Iterator[Finding]:
    yield from _audio(device, progress)
    yield _folder("Saved runs", data_folder(), "SPEECHAPP_DATA")
    yield _folder("Cache", cache_folder(), "SPEECHAPP_CACHE")
    yield _gpu(model.backend)
    yield from _engine(model, progress)


def _audio(wanted: str | None, progress: Progress) -> Iterator[Finding]:
    subject = "PortAudio"
    try:
        yield Finding(subject, portaudio.library().get_portaudio_version()[1].split(",")[0])
        subject = "Devices"
        devices = input_devices()
        yield Finding(subject, ", ".join(device.name for device in devices))
        try:
            yield Finding("System audio", find_device(SYSTEM, devices).name)
        except DeviceError as error:
            yield Finding("System audio", "not set up", error.cure)
        subject = "Level"
        yield _level(Microphone(wanted), progress)
    except DeviceError as error:
        yield fault(subject, error.problem, error.cure or "Close other programs that use it, or try another --device.")


def _level(microphone: Microphone, progress: Progress) -> Finding:
    meter, loudest, clipped, seconds = LevelMeter(), FLOOR_DB, False, 0.0
    microphone.open()
    try:
        while seconds < LEVEL_TEST_SECONDS:
            progress(Step("Say something", seconds, LEVEL_TEST_SECONDS))
            if not isinstance(block := microphone.read(), Dropout) and len(block):
                meter.add(block)
                loudest, clipped = max(loudest, meter.decibels), clipped or meter.clipping
                seconds += len(block) / SAMPLE_RATE
    finally:
        microphone.close()
        progress(Step("Say something", LEVEL_TEST_SECONDS, LEVEL_TEST_SECONDS))
    detail = f"{microphone.name}: peak {loudest:.0f} dB"
    if loudest == FLOOR_DB:
        return fault("Level", f"{microphone.name}: no sound", microphone.silence_hint)
    if clipped:
        return fault("Level", f"{detail}, clipping", "Turn the input volume down.")
    return Finding("Level", detail, "If you spoke, turn the input volume up." if loudest < FAINT_DB else "")


def _folder(subject: str, folder: Path, variable: str) -> Finding:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return fault(subject, f"{folder}: {error.strerror}", f"Set {variable} to a folder that you can write to.")
    free = shutil.disk_usage(nearest).free
    detail = f"{folder} ({free / 1e9:.1f} GB free)"
    return fault(subject, detail, "Make room on that disk.") if free < LOW_SPACE else Finding(subject, detail)


def _gpu(backend: str) -> Finding:
    from speechapp.engine.cuda.discovery import find_cards

    try:
        names = ", ".join(card.name for card in find_cards())
    except GpuError as error:
        is_fine = backend == "cpu" or (backend == "auto" and isinstance(error, NoGpuError))
        return Finding("GPU", error.cause, "" if is_fine else GPU_CURE, is_fault=backend == "cuda")
    if backend == "cpu" or is_installed():
        return Finding("GPU", names + ", not used" * (backend == "cpu"))
    return Finding("GPU", f"{names}, not used", f"To use it, run `{INSTALL}`.", is_fault=backend == "cuda")


def _engine(model: ModelOptions, progress: Progress) -> Iterator[Finding]:
    from speechapp.engine.kernels.targets import TARGET
    from speechapp.models.catalogue import find_source, stored_models

    yield Finding("Kernels", TARGET.name)
    stored = stored_models()
    listed = ", ".join(f"{each.name} {each.precision} ({each.size / 1e6:.0f} MB)" for each in stored) or "none"
    precisions = {model.precision, *(["float32"] if model.backend != "cpu" and is_installed() else [])}
    if not any(each.name == find_source(model.model).name and each.precision in precisions for each in stored):
        yield Finding("Models", listed, f"To test its speed, first run `speechapp models fetch {model.model}`.")
        return
    yield Finding("Models", listed)
    try:
        seconds = window_seconds(recognizer := model.load(progress))
    except GpuError as error:
        yield fault("GPU check", error.cause, GPU_CURE)
        return
    except SpeechappError as error:
        yield fault("Speed", str(error), f"Run `speechapp models remove {model.model}`, and fetch it again.")
        return
    if recognizer.gpu_failure:
        yield Finding("GPU check", f"{recognizer.gpu_failure}, so the CPU is used", GPU_CURE)
    elif recognizer.backend == "cuda":
        yield Finding("GPU check", f"{recognizer.model_name} agrees with the CPU")
    detail = f"{model.model} takes {seconds:.2f} s for {WINDOW_SECONDS} s of speech"
    if seconds <= KEEPS_UP_SECONDS:
        yield Finding("Speed", f"{detail}, so this machine keeps up")
    else:
        cure = "Use --model auto." if model.model == "large" else "Close other programs."
        yield fault("Speed", f"{detail}, too slow to keep up", cure)


def window_seconds(recognizer: "Recognizer", tries: int = 3) -> float:
    """The least time that the acoustic model takes for nearly WINDOW_SECONDS of sound, which is one window."""
    times = np.arange(round(0.94 * WINDOW_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    syllables = np.random.default_rng(0).normal(0, 0.1, len(times)) * np.sin(9 * times) ** 4  # even noise is skipped
    hear = partial(recognizer.transcribe, syllables, verbatim=True, greedy=True, gate=False)
    return min(timeit.repeat(hear, repeat=tries, number=1))
