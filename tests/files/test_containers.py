"""Every common container and codec gives the clip's samples, at the clip's times."""

import shutil

import numpy as np
import pytest
import soundfile

from speechapp.audio.files import probe
from speechapp.errors import SpeechappError
from tests.clips import RATE, samples_of
from tests.files.media import CLIP, HELLO, PICTURE, assert_heard_at, decoded, encode, ffmpeg, words_of

COVER = ("-f", "lavfi", "-i", "color=size=32x32:duration=0.04", "-map", "0", "-map", "1", "-c:v", "mjpeg")
VARIANTS = {
    "8-bit.wav": ("-c:a", "pcm_u8"),
    "16-bit.wav": ("-ar", 44100, "-ac", 2),
    "24-bit.wav": ("-c:a", "pcm_s24le", "-ar", 96000),
    "32-bit.wav": ("-c:a", "pcm_s32le", "-ar", 192000),
    "float.wav": ("-c:a", "pcm_f32le", "-ar", 48000, "-ac", 3),
    "double.wav": ("-c:a", "pcm_f64le", "-ac", 4),
    "mu-law.wav": ("-c:a", "pcm_mulaw", "-ar", 8000),
    "rf64.wav": ("-rf64", "always", "-ac", 5),
    "surround.flac": ("-ar", 48000, "-ac", 6),
    "eight-channels.ogg": ("-ar", 48000, "-ac", 8),
    "sixteen-channels.opus": ("-af", "pan=16c|c12=c0", "-mapping_family", 255),
    "variable.mp3": (*COVER, "-q:a", 4, "-ar", 44100, "-ac", 2),
    "constant.mp3": ("-b:a", "32k", "-ar", 22050),
    "vorbis.ogg": ("-ar", 32000),
    "a.opus": (),
    "aac.m4a": ("-ar", 44100),
    "lossless.m4a": ("-c:a", "alac"),
    "a.webm": (),
    "a.aiff": ("-ar", 11025),
    "a.caf": (),
    "a.wma": ("-ar", 44100),
    "video.mp4": (*PICTURE, "-c:v", "mpeg4", "-ar", 48000, "-ac", 2),
    "video.mkv": (*PICTURE, "-c:v", "mpeg4", "-c:a", "ac3", "-ar", 48000, "-ac", 6),
    "video.ts": (*PICTURE, "-r", 25, "-c:v", "mpeg4", "-ar", 48000),
}
clip = samples_of("clip")


@pytest.mark.parametrize("name", VARIANTS)
def test_the_samples_are_the_clips(name, tmp_path):
    samples, warnings = decoded(encode(tmp_path / name, *VARIANTS[name]))
    assert_heard_at(0, clip, samples)
    assert len(samples) == pytest.approx(len(clip), abs=0.1 * RATE)
    assert not warnings


@pytest.mark.parametrize("name", ["8-bit.wav", "mu-law.wav", "constant.mp3", "a.opus", "video.mp4", "video.mkv"])
def test_the_lossiest_give_the_clips_words_at_its_times(name, tmp_path, base_recognizer):
    words = base_recognizer.transcribe(encode(tmp_path / name, *VARIANTS[name]), verbatim=True).words
    original = base_recognizer.transcribe(clip, verbatim=True).words
    assert [word.word.strip() for word in words] == words_of(CLIP)
    assert [word.start for word in words] == pytest.approx([word.start for word in original], abs=0.0601)


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "flac"])
def test_a_lossless_file_is_exact(codec, tmp_path):
    np.testing.assert_array_equal(decoded(encode(tmp_path / "a.mka", "-c:a", codec))[0], clip)


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1)], ids=["silent right", "silent left", "inverted"])
def test_a_silent_or_inverted_side_keeps_the_words(gains, tmp_path, base_recognizer):
    soundfile.write(tmp_path / "a.wav", clip[:, None] * gains, RATE)
    assert base_recognizer.transcribe(tmp_path / "a.wav", verbatim=True).text.split() == words_of(CLIP)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 32_000], ids=hex)
def test_a_wav_is_read_whole_whatever_size_its_header_gives(size, tmp_path):
    content = bytearray(encode(tmp_path / "a.wav").read_bytes())
    data = content.find(b"data") + 4
    content[data : data + 4] = size.to_bytes(4, "little")
    content[4:8] = min(size and size + data - 4, 0xFFFFFFFF).to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(content)
    samples, warnings = decoded(tmp_path / "a.wav")
    np.testing.assert_array_equal(samples, clip)
    assert not warnings


def test_a_webm_with_no_duration_is_read_whole(tmp_path):
    (tmp_path / "a.webm").write_bytes(ffmpeg("-i", CLIP, "-f", "webm", "-"))
    assert probe(tmp_path / "a.webm").seconds is None
    assert len(decoded(tmp_path / "a.webm")[0]) == pytest.approx(len(clip), abs=0.03 * RATE)


@pytest.mark.parametrize(
    "name", ["a.WAV", "a.mp4", "a.aac", "a.txt", "a.jpg", "a", "my talk [é] (1).mp3", "http:a.mp3", "-a.mp3", "%d.mp3"]
)
def test_the_name_does_not_matter(name, tmp_path, monkeypatch):
    shutil.move(encode(tmp_path / "made.mp3"), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert_heard_at(0, clip, decoded(name)[0])


def test_the_default_track_is_read_unless_another_is_asked_for(tmp_path):
    both = ("-i", CLIP, "-map", "0", "-map", "1", "-c:a", "flac", "-disposition:0", "0", "-disposition:1", "default")
    path = encode(tmp_path / "a.mkv", *both, source=HELLO)
    assert (probe(path).track, probe(path).tracks) == (2, 2)
    np.testing.assert_array_equal(decoded(path)[0], clip)
    samples, warnings = decoded(path, track=1)
    np.testing.assert_array_equal(samples, samples_of("hello"))
    assert not warnings
    with pytest.raises(SpeechappError, match="no audio track 3; it has 2"):
        probe(path, track=3)


def test_a_span_is_exactly_that_part_of_the_whole(tmp_path):
    path = encode(tmp_path / "a.mp3", "-ar", 44100, "-ac", 2)
    np.testing.assert_array_equal(decoded(path, start=1.25, end=4.1)[0], decoded(path)[0][20_000:65_600])


@pytest.mark.parametrize(
    ("rate", "channels", "cause"), [(1, 1, "1 Hz is outside"), (10**6, 1, "Hz is outside"), (8000, 65, "65 channels")]
)
def test_a_file_past_the_limits_is_refused_from_its_header(rate, channels, cause, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((1000, channels)), rate)
    with pytest.raises(SpeechappError, match=cause):
        probe(tmp_path / "a.wav")


def test_a_file_at_the_limits_is_read(tmp_path):
    soundfile.write(tmp_path / "wide.wav", np.tile(clip[:RATE, None], 64), RATE)
    np.testing.assert_allclose(decoded(tmp_path / "wide.wav")[0], clip[:RATE], atol=1e-5)
    assert_heard_at(0, clip, decoded(encode(tmp_path / "fast.wav", "-ar", 768_000))[0])
