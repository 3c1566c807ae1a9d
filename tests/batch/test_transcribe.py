"""What goes into `speechapp transcribe`, and what it says."""

import http.server
import json
import pkgutil
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.batch.commands import contents, put
from tests.clips import RATE, samples_of
from tests.files.media import CLIP, HELLO, MEETING, PICTURE, encode, ffmpeg, words_of

hello, clip = samples_of("hello"), samples_of("clip")


def test_a_file_is_printed_and_nothing_else_is_said_or_left(run, tmp_path):
    result = run("transcribe", CLIP, "--verbatim")
    assert (result.exit_code, result.stdout.split(), result.stderr) == (0, words_of(CLIP), "")
    assert not list(tmp_path.iterdir())


def test_what_is_printed_as_it_comes_equals_the_file(run):
    printed = run("transcribe", MEETING, "--end", 14).stdout
    assert run("transcribe", MEETING, "--end", 14, "-o", "out").stdout == ""
    assert contents("out") == {"meeting.txt": printed.encode()}


def test_several_files_are_printed_under_their_names(run, model):
    put("b.flac", "a.flac")
    text = run("transcribe", "a.flac").stdout
    assert run("transcribe", "b.flac", "a.flac").stdout == f"==> b.flac <==\n{text}==> a.flac <==\n{text}"
    assert model.loads == 1


def test_a_folder_is_mirrored_and_hidden_files_are_passed_over(run):
    put("in/a.FLAC", "in/x/y/b.wav", "in/.trash/c.flac")
    Path("in/._a.wav").write_bytes(b"\0\5\x16\7")
    Path("in/notes.txt").write_text("Not audio.")
    result = run("transcribe", "in", "-o", "out", "-f", "srt,json")
    assert sorted(contents("out")) == ["a.json", "a.srt", "x/y/b.json", "x/y/b.srt"]
    note, summary = result.stderr.splitlines()
    assert result.exit_code == 0 and "notes.txt: not audio" in note and summary.startswith("2 transcribed.")


@pytest.mark.parametrize("name", ["-a.flac", "a: b [é].flac", "[b]a<b>-->\t.flac"])
def test_an_odd_name_works_and_is_shown_as_text(name, run):
    assert run("transcribe", "--", name).stderr == f"speechapp: {name}: no such file or directory\n"
    put(name)
    assert run("transcribe", "-o", "out", "--verbatim", "--", name).exit_code == 0
    assert Path("out", name).with_suffix(".txt").read_text().split() == words_of(HELLO)


def test_a_name_cannot_break_the_line_or_drive_the_terminal(run):
    assert run("transcribe", "a\n\x1b[2J.wav").stderr == "speechapp: a\\n\\x1b[2J.wav: no such file or directory\n"


def test_each_bad_file_gets_one_line_and_the_good_ones_are_done(run):
    put("good.flac")
    Path("empty.wav").touch()
    Path("text.mp3").write_text("These are not samples.\n" * 100)
    ffmpeg(*PICTURE, "-c:v", "mpeg4", "mute.mp4")
    causes = {"empty.wav": "empty", "text.mp3": "not audio", "mute.mp4": "no audio track", "gone.wav": "no such file"}
    result = run("transcribe", *causes, "good.flac", "-o", "out")
    *lines, summary = result.stderr.splitlines()
    for line, (name, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(f"speechapp: {name}: ") and cause in line.split(": ", 2)[2]
    assert (result.exit_code, list(contents("out"))) == (1, ["good.txt"])
    assert summary.startswith("1 transcribed, 4 failed.")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["gone.wav"], 1),
        (["nothing"], 1),
        (["in/a.flac", "--track", 2], 1),
        (["in/a.flac", "--channel", 2], 1),
        (["in/a.flac", "--channel", 1, "--split-channels"], 2),
        (["in/a.flac", "--hints", "gone.txt"], 1),
        (["in/a.flac", "-f", "txt,srt"], 2),
        (["in/a.flac", "-f", "doc"], 2),
        (["in/a.flac", "in/b.flac", "-f", "json"], 2),
        (["in", "-f", "json"], 2),
        (["in/a.flac", "--start", "1:10", "--end", 70], 2),
        (["in/a.flac", "--start", "nan"], 2),
        (["in/a.flac", "--max-lines", 0], 2),
    ],
)
def test_bad_input_or_usage_is_reported_before_the_model_loads(arguments, status, run, model):
    put("in/a.flac", "in/b.flac")
    Path("nothing").mkdir()
    result = run("transcribe", *arguments)
    assert (result.exit_code, model.loads, result.stdout) == (status, 0, "")
    assert status == 2 or len(result.stderr.splitlines()) == 1


def test_a_playlist_or_a_url_is_refused_and_nothing_is_fetched(run):
    requests = []

    class Recorder(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *message):
            requests.append(message)

    encode(Path("a.mp3"))
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/a.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:7\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:6,\n{}\n#EXT-X-ENDLIST\n"
        Path("far.m3u8").write_text(playlist.format(url))
        Path("near.m3u8").write_text(playlist.format("a.mp3"))
        Path("list.wav").write_text("ffconcat version 1.0\nfile a.mp3\n")
        try:
            result = run("transcribe", url, "far.m3u8", "near.m3u8", "list.wav")
        finally:
            server.shutdown()
    assert (result.exit_code, result.stdout, requests) == (1, "", [])
    for line, cause in zip(result.stderr.splitlines(), ["a URL", "playlist", "playlist", "not audio"], strict=True):
        assert cause in line


@pytest.mark.parametrize("kind", ["wav", "zero-size wav", "webm", "m4a"])
def test_standard_input_is_read_whole(kind, run):
    if kind == "m4a":  # its index is at the end
        piped = encode(Path("a.m4a"), source=HELLO).read_bytes()
    else:
        piped = ffmpeg("-i", HELLO, "-f", kind.split()[-1], "-")
    if kind == "zero-size wav":
        piped = piped.replace(b"\xff" * 4, bytes(4), 2)
    result = run("transcribe", "-", "--verbatim", stdin=piped)
    assert (result.stdout.split(), result.stderr) == (words_of(HELLO), "")


def test_the_default_track_comes_with_a_note(run):
    encode(Path("a.mkv"), "-i", CLIP, "-map", "0", "-map", "1", "-c:a", "flac", source=HELLO)
    result = run("transcribe", "a.mkv", "--verbatim")
    assert result.stdout.split() == words_of(HELLO) and "track 1 of 2; --track N" in result.stderr
    result = run("transcribe", "a.mkv", "--verbatim", "--track", 2)
    assert (result.stdout.split(), result.stderr) == (words_of(CLIP), "")


def test_a_span_keeps_the_whole_files_times(run):
    soundfile.write("a.wav", np.r_[clip, np.zeros(60 * RATE - len(clip)), hello, clip], RATE)
    result = run("transcribe", "a.wav", "--start", "1:00", "--end", 60 + len(hello) / RATE, "-f", "json", "--verbatim")
    alone = json.loads(run("transcribe", HELLO, "-f", "json", "--verbatim").stdout)
    span = json.loads(result.stdout)
    assert span["text"] == alone["text"]
    assert span["segments"][0]["start"] == pytest.approx(60 + alone["segments"][0]["start"])
    assert "ends before" in run("transcribe", HELLO, "--start", 5).stderr


def test_split_channels_are_merged_by_time_with_their_speakers(run):
    quiet = np.zeros(len(clip))
    soundfile.write("call.wav", np.c_[np.r_[hello * 0, clip, hello * 0], np.r_[hello, quiet, hello]], RATE)
    segments = json.loads(run("transcribe", "call.wav", "--split-channels", "--verbatim", "-f", "json").stdout)[
        "segments"
    ]
    assert [(segment["speaker"], segment["text"].split()) for segment in segments] == [
        ("Channel 2", words_of(HELLO)),
        ("Channel 1", words_of(CLIP)),
        ("Channel 2", words_of(HELLO)),
    ]


def test_a_file_cut_short_is_transcribed_with_a_warning(run):
    Path("a.flac").write_bytes(CLIP.read_bytes()[: CLIP.stat().st_size // 2])
    result = run("transcribe", "a.flac", "--verbatim")
    assert (result.exit_code, result.stdout.split()[:6]) == (0, words_of(CLIP)[:6])
    assert "a.flac: warning: cut short or damaged: the audio ends at 0:0" in result.stderr


@pytest.mark.parametrize(
    ("samples", "flags", "cause"),
    [
        (clip * 0, ["--no-gate"], "no words were found; the audio is silent\n"),
        (clip[:0], [], "no words were found; the audio is too short for a word\n"),
        (np.c_[hello, hello * 0], ["--channel", 2], "channel 2 is silent; --channel N picks one of its 2 channels"),
        (np.r_[hello * 0, hello], ["--end", 1], "that part of the audio is silent"),
        (np.random.default_rng(0).normal(0, 0.1, RATE), [], "noise or music, or it may not be English speech"),
        (clip[::-1], ["--no-gate"], "unsure; it may not be English speech (--model auto"),
        (hello, ["--split-channels"], "it is mono, so --split-channels does nothing; --speakers auto"),
        (np.c_[hello, hello], ["--split-channels"], "its channels have the same speech"),
    ],
)
def test_a_warning_names_the_cause(samples, flags, cause, run):
    soundfile.write("a.wav", samples, RATE)
    result = run("transcribe", "a.wav", *flags)
    assert result.exit_code == 0 and "a.wav: warning: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("name", "channels"), [("a.wav", 6), ("a.ac3", 6), ("a.m4a", 8)])
def test_dialogue_in_the_centre_is_heard_through_loud_noise(name, channels, run):
    white = np.random.default_rng(0).normal(size=(len(clip), channels))
    pink = np.fft.irfft(np.fft.rfft(white, axis=0) / np.sqrt(np.arange(len(clip) // 2 + 1) + 100)[:, None], axis=0)
    surround = pink * (0.2 / pink.std())
    surround[:, 2] = clip / 2
    soundfile.write("mix.wav", surround.clip(-1, 1), RATE)
    encode(Path(name), "-ar", 32000, source=Path("mix.wav"))
    assert run("transcribe", name, "--verbatim").stdout.split() == words_of(CLIP)


def test_one_channel_can_be_picked(run):
    soundfile.write("a.wav", np.c_[clip[: len(hello)], hello], RATE)
    result = run("transcribe", "a.wav", "--channel", 2, "--verbatim")
    assert (result.stdout.split(), result.stderr) == (words_of(HELLO), "")


def test_times_and_documents(run):
    assert run("transcribe", HELLO, "--times", "-o", "out", "-f", "all,md,docx").exit_code == 0
    written = contents("out")
    assert len(written) == 7 and b"0:00" in written["hello.txt"]
    assert run("transcribe", HELLO, "--times").stdout_bytes == written["hello.txt"]
    assert run("transcribe", HELLO, "-f", "docx").stdout_bytes == written["hello.docx"]


def test_a_hints_file_gives_the_same_however_it_was_saved(run):
    Path("clean.txt").write_bytes("Öld Stone Bridge\nO'Brien\n".encode())
    Path("windows.txt").write_bytes("\ufeffÖld Stone Bridge\r\n\r\nO’Brien\r\n".encode())
    clean = run("transcribe", CLIP, "--hints", "clean.txt").stdout
    assert "öld stone bridge" in clean.lower()
    assert run("transcribe", CLIP, "--hints", "windows.txt").stdout == clean


def test_documents_pictures_and_subtitles_are_no_failures(run):
    put("in/a.flac")
    suffixes = ["rtf", "odt", "xlsx", "epub", "ass", "lrc", "svg", "webp", "tiff", "HEIC"]
    for suffix in suffixes:
        Path(f"in/b.{suffix}").write_text("Not sound.")
    result = run("transcribe", "in")
    assert (result.exit_code, result.stderr.count("passed over")) == (0, len(suffixes))


@pytest.mark.parametrize("step", ["plan.probe", "transcription.Recording", "outputs.Outputs.write"])
def test_an_unexpected_error_fails_only_its_own_file(step, run, monkeypatch):
    real = pkgutil.resolve_name(f"speechapp.jobs.batch.{step}")

    def failing_for_one(subject, *arguments, **options):
        if "a.flac" in str(subject):
            raise ValueError("odd")
        return real(subject, *arguments, **options)

    monkeypatch.setattr(f"speechapp.jobs.batch.{step}", failing_for_one)
    put("a.flac", "b.flac")
    result = run("transcribe", "a.flac", "b.flac", "-o", "out")
    assert (result.exit_code, list(contents("out"))) == (1, ["b.txt"])
    assert result.stderr.startswith("speechapp: a.flac: unexpected ValueError: odd\n")
