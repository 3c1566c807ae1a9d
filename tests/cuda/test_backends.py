"""The choice of a back end, and a whole `Recognizer` on a stand-in GPU."""

import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from speechapp import Recognizer, SpeechappError
from speechapp.cli.main import speechapp
from speechapp.engine.cuda import GpuError, NoGpuError, discovery
from speechapp.engine.cuda.batching import Gpu
from speechapp.engine.cuda.parakeet import CudaParakeet
from speechapp.engine.cuda.whisper_decoder import CudaDecoder
from speechapp.engine.kernels.workspace import Workspace
from speechapp.jobs import doctor
from speechapp.jobs.batch.plan import BatchOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.packed_file import Packed
from speechapp.progress import no_progress
from speechapp.recognition import backends
from speechapp.recognition.transducer.readouts import readouts
from tests.clips import RATE, samples_of
from tests.cuda import seeded, twins
from tests.cuda.devices import TwinDevice

SPEECH = samples_of("no_pause")[: 5 * RATE]
FAMILIES = [seeded.parakeet, seeded.whisper, seeded.wav2vec2]


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    device = TwinDevice()
    for module in (backends, doctor):
        monkeypatch.setattr(module, "is_installed", lambda: True)
    monkeypatch.setattr(discovery, "open_device", lambda: device)
    monkeypatch.setattr("speechapp.models.catalogue.cache_folder", lambda: tmp_path / "cache")
    backends._say_once.cache_clear()
    return device


def words_of(recognizer, **options):
    transcript = recognizer.transcribe(SPEECH, gate=False, verbatim=True, **options)
    return [(word.word, word.start, word.end) for segment in transcript.segments for word in segment.words]


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize("family", FAMILIES)
def test_auto_takes_a_gpu_that_agrees_and_gives_the_cpus_words(stand_in, tmp_path, caplog, family):
    family(tmp_path)
    ours, cpu = Recognizer(tmp_path, 1), Recognizer(tmp_path, 1, "float32", backend="cpu")
    assert (ours.backend, cpu.backend, caplog.text) == ("cuda", "cpu", "")
    stand_in.launches.clear()
    assert words_of(ours, greedy=True) == words_of(cpu, greedy=True) != []
    assert stand_in.launches


@pytest.mark.parametrize(
    ("family", "kernel"),
    [
        *((seeded.parakeet, name) for name in ("softmax", "lstm_cell", "join")),
        *((seeded.whisper, name) for name in ("add", "write_cache", "attend_to_cache", "mean_of_heads")),
        *((seeded.wav2vec2, name) for name in ("depthwise", "add")),
    ],
)
def test_a_gpu_with_a_wrong_kernel_is_never_used(stand_in, tmp_path, monkeypatch, caplog, family, kernel):
    right = getattr(twins, kernel)

    def wrong(*arguments):
        right(*arguments)
        arguments[-1][:] = np.roll(arguments[-1], 1, axis=-1)

    family(tmp_path)
    monkeypatch.setattr(twins, kernel, wrong)
    assert [Recognizer(tmp_path, 1).backend for _ in range(2)] == ["cpu", "cpu"]
    assert len(caplog.messages) == 1 and "using the CPU" in caplog.text and "the CPU's" in caplog.text
    assert stand_in.free_bytes() == stand_in.capacity
    with pytest.raises(SpeechappError, match=r"cannot use the GPU: its .* the CPU's"):
        Recognizer(tmp_path, 1, backend="cuda")


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (NoGpuError("there is no NVIDIA driver"), None),
        (GpuError("the NVIDIA driver is too old"), "too old"),
        (ImportError("\n=====\nlibcublas.so.12\n====="), "ImportError: libcublas.so.12"),
    ],
)
def test_a_gpu_that_cannot_be_opened(stand_in, tmp_path, monkeypatch, caplog, error, said):
    seeded.parakeet(tmp_path)
    monkeypatch.setattr(discovery, "open_device", failing(error))
    assert Recognizer(tmp_path, 1).backend == "cpu"
    assert [message.endswith(said) for message in caplog.messages] == ([True] if said else [])
    result = CliRunner().invoke(
        speechapp, ["transcribe", "--backend=cuda", f"--model={tmp_path}", "recordings/clip.flac"]
    )
    assert result.exit_code == 1 and result.stderr.count("\n") == 1 and (said or "no NVIDIA driver") in result.stderr


def test_a_model_of_odd_widths_or_too_little_memory_means_the_cpu(stand_in, tmp_path, caplog):
    seeded.parakeet(tmp_path, intermediate_size=20)
    assert Recognizer(tmp_path, 1).backend == "cpu" and "multiples of 8" in caplog.text
    seeded.parakeet(tmp_path)
    stand_in.capacity = 10**8
    assert Recognizer(tmp_path, 1).backend == "cpu" and "memory is full" in caplog.text


def test_a_gpu_that_fails_with_the_first_model_gets_no_other(stand_in, tmp_path, monkeypatch):
    def read(precision):
        asked.append(precision)
        return Packed("ParakeetForTDT", network)

    backend, network, asked = backends.Backend("auto"), seeded.parakeet(tmp_path), []
    with monkeypatch.context() as patch:
        patch.setattr(twins, "softmax", failing(GpuError("a launch failed")))
        backend.load(read, "int8")
    assert backend.load(read, "int8").network is network
    assert (asked, backend.uses_gpu, backend.failure) == (["float32", "int8", "int8"], False, "a launch failed")


def test_a_window_that_overflows_float16_is_encoded_by_the_cpu(tmp_path):
    cpu, work = seeded.parakeet(tmp_path), Workspace()
    network, features = CudaParakeet.of(cpu, Gpu(TwinDevice())), np.full((40, 16), 1e6, np.float32)
    assert network.readouts(features, [(0, None)], work) is None
    *_, frames = readouts(network, features, [(0, None)], work)
    np.testing.assert_array_equal(frames, cpu.encode(features, work))


def test_whisper_decodes_half_as_many_windows_when_their_caches_do_not_fit(stand_in, tmp_path, monkeypatch):
    def audio_caches(decoder, windows, work, fitting=CudaDecoder.audio_caches):
        asked.append(len(windows))
        return fitting(decoder, windows, work) if len(windows) == 1 else stand_in.allocate(10**12)

    seeded.whisper(tmp_path)
    recognizer, asked = Recognizer(tmp_path, 1), []
    expected = words_of(recognizer)
    monkeypatch.setattr(CudaDecoder, "audio_caches", audio_caches)
    assert words_of(recognizer) == expected and max(asked) > 1


def test_the_search_waits_for_the_gpu_once_in_many_steps(tmp_path):
    network = CudaParakeet.of(seeded.parakeet(tmp_path), Gpu(device := TwinDevice()))
    network.transducer.greedy([np.ones((300, 8), np.float32)] * 3, Workspace(), 0.0, 10)
    steps = sum(name == "decoding.transducer_step" for name, _ in device.launches)
    assert steps >= 75 and device.downloads <= steps / 8


def test_the_doctor_names_the_gpu_and_its_check(stand_in, tmp_path, monkeypatch):
    seeded.parakeet(tmp_path)
    Recognizer(tmp_path, 1)
    monkeypatch.setattr(discovery, "find_cards", lambda: [discovery.Card(0, "H100", (9, 0), b"")])
    assert doctor._gpu("auto") == doctor.Finding("GPU", "H100")
    findings = {each.subject: each for each in doctor._engine(ModelOptions(str(tmp_path), 1), no_progress)}
    assert "agrees with the CPU" in findings["GPU check"].detail
    monkeypatch.setattr(doctor, "is_installed", lambda: False)
    assert "speechapp[cuda]" in doctor._gpu("auto").cure and doctor._gpu("cuda").is_fault


def test_a_batch_is_not_redone_for_another_back_end():
    assert len({BatchOptions(model=ModelOptions(backend=name)).digest() for name in ("auto", "cpu", "cuda")}) == 1


def test_without_the_extra_nothing_of_the_gpu_is_loaded():
    program = """
import sys
sys.modules["cupy"] = None
at_start = set(sys.modules)  # numba-cuda's .pth files load a few
from speechapp.recognition.recognizer import Backend
Backend("auto")
print(*(name for name in sys.modules.keys() - at_start if ("cuda" in name or "cupy" in name)))
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert loaded == ["speechapp.engine.cuda"]
