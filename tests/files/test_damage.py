"""What can be read of a damaged file is read, and a warning gives the place."""

import os
import random
import re
import sys
import time

import numpy as np
import psutil
import pytest
import soundfile

from speechapp.audio.files import read_blocks
from speechapp.errors import SpeechappError
from tests.clips import RATE, samples_of
from tests.files.media import MEETING, PICTURE, assert_heard_at, decoded, encode, locate

KINDS = {
    "a.wav": (),
    "a.aiff": (),
    "a.flac": (),
    "a.mp3": ("-ar", 44100),
    "a.ogg": ("-page_duration", 200_000),
    "a.opus": ("-page_duration", 200_000),
    "a.m4a": ("-movflags", "faststart"),
    "a.webm": ("-cluster_time_limit", 200),
    "a.mkv": (*PICTURE, "-c:v", "mpeg4", "-cluster_time_limit", 200),
}
clip = samples_of("clip")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    more = {"float.wav": ("-c:a", "pcm_f32le"), "a.ts": (), "a.aac": (), "a.mp4": (*PICTURE, "-c:v", "mpeg4")}
    return {name: encode(folder / name, *options).read_bytes() for name, options in (KINDS | more).items()}


def first_place(warnings):
    return float(re.search(r"0:(\d\d\.\d)", warnings[0])[1])


@pytest.mark.parametrize("name", KINDS)
def test_a_file_cut_short_is_read_up_to_the_cut(name, whole, tmp_path):
    (tmp_path / name).write_bytes(whole[name][: len(whole[name]) * 2 // 3])
    samples, warnings = decoded(tmp_path / name)
    assert_heard_at(0, clip[: 2 * RATE], samples)
    assert len(warnings) == 1
    assert "cut short" in warnings[0]
    assert first_place(warnings) == pytest.approx(len(samples) / RATE, abs=0.1)


@pytest.mark.parametrize("name", [name for name in KINDS if name not in ("a.wav", "a.aiff")])  # any bytes are PCM
def test_a_file_damaged_in_the_middle_is_read_on_both_sides(name, whole, tmp_path):
    content, middle, size = bytearray(whole[name]), len(whole[name]) // 2, len(whole[name]) // 20
    content[middle : middle + size] = random.Random(0).randbytes(size)
    (tmp_path / name).write_bytes(content)
    samples, warnings = decoded(tmp_path / name)
    assert_heard_at(0, clip[: 3 * RATE // 2], samples)
    time_of_end, likeness = locate(clip[9 * RATE // 2 :], samples)
    assert likeness > 0.9
    assert name == "a.mp3" or time_of_end == pytest.approx(4.5, abs=0.06)  # an MP3 has no clock to tell what is lost
    assert 1.5 < first_place(warnings) < 4


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    spoilt = clip.copy()
    spoilt[[32_000, 32_001, 32_002]] = np.nan, np.inf, 1e30
    soundfile.write(tmp_path / "a.wav", spoilt, RATE, subtype="FLOAT")
    samples, warnings = decoded(tmp_path / "a.wav")
    assert_heard_at(0, clip, samples)
    assert first_place(warnings) == pytest.approx(2, abs=0.15)


def corrupted(content: bytes, chance: random.Random) -> bytes:
    spoilt = bytearray(content)
    for _ in range(chance.choice([1, 1, 3, 30])):
        at = chance.randrange(min(len(spoilt) + 1, chance.choice([60, 600, 10**9])))
        size = chance.choice([1, 1, 4, 500])
        match chance.randrange(6):
            case 0:
                del spoilt[at:]
            case 1:
                del spoilt[at : at + size]
            case 2:
                spoilt[at : at + size] = chance.choice([b"\0", b"\xff"]) * size
            case _:
                spoilt[at : at + size] = chance.randbytes(size)
    return bytes(spoilt)


@pytest.mark.parametrize("seed", range(4))
def test_any_corruption_gives_a_transcript_or_one_line(seed, whole, tmp_path, base_recognizer, capfd):
    chance, read, refused = random.Random(seed), [], 0
    for name in list(whole) * 8:
        (tmp_path / name).write_bytes(corrupted(whole[name], chance))
        began = time.process_time()
        try:
            samples, _ = decoded(tmp_path / name)
        except SpeechappError as error:
            assert re.fullmatch(rf"{re.escape(str(tmp_path / name))}: .+", str(error))
            refused += 1
        else:
            assert np.isfinite(samples).all()
            read.append(samples[: 6 * RATE])
        assert time.process_time() - began < 20, "as good as a hang"
    assert read and refused
    loudest = max(read, key=lambda samples: np.abs(samples).max(initial=0))
    for samples in (loudest, min(read, key=len), chance.choice(read)):
        assert all(0 <= word.probability <= 1 for word in base_recognizer.transcribe(samples).words)
    assert not capfd.readouterr().err


def test_64_bit_integers_are_not_damage(tmp_path):
    samples, warnings = decoded(encode(tmp_path / "a.wav", "-af", "pan=stereo|c0=c0|c1=c0", "-c:a", "pcm_s64le"))
    assert not warnings and np.allclose(samples, clip, atol=1e-4)


def test_the_library_warns_of_a_file_cut_short(whole, tmp_path, base_recognizer):
    (tmp_path / "a.wav").write_bytes(whole["a.wav"][: 2 * 2 * RATE])
    with pytest.warns(UserWarning, match=r"a\.wav: cut short.* 0:02\.0") as caught:
        assert base_recognizer.transcribe(tmp_path / "a.wav", verbatim=True, greedy=True).words
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.skipif(sys.platform != "linux", reason="needs the numbers of open files")
@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mkv"])
def test_a_read_error_of_the_system_is_a_failure_and_not_damage(name, tmp_path):
    path = encode(tmp_path / name, "-b:a", "96k", source=MEETING)
    blocks = read_blocks(path)
    next(blocks)
    (descriptor,) = (file.fd for file in psutil.Process().open_files() if file.path == str(path))
    with path.open("ab") as unreadable:
        os.dup2(unreadable.fileno(), descriptor)
    with pytest.raises(SpeechappError, match="reading failed: bad file descriptor"):
        list(blocks)
