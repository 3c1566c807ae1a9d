import json
import os
import shutil
import stat
import sys
from datetime import datetime

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, Transcript, Word
from speechapp.cli.main import speechapp
from speechapp.formats.runs import Edit, Header
from speechapp.jobs.library import search as searching
from speechapp.jobs.library.listing import list_folder
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.search_index import database as index


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder. Its files count as settled at once, so the index is trusted as it would be a day later."""
    monkeypatch.setattr(index, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(index, "is_new", lambda status: False)
    (tmp_path / "talks").mkdir()
    monkeypatch.chdir(tmp_path / "talks")
    return tmp_path / "talks"


def segments(*lines):
    """A word a second. A line may begin with a speaker and `>`, and `|` parts words that have no space between."""
    made, now = [], 0
    for speaker, _, text in (line.rpartition(">") for line in lines):
        texts = [part for word in text.split() for part in f" {word}".split("|")]
        made.append(Segment(tuple(Word(t, now + n, now + n + 0.5, 1) for n, t in enumerate(texts)), speaker or None))
        now += len(texts)
    return tuple(made)


def write(name, *lines):
    Transcript(segments(*lines)).save(name)


def run(*arguments):
    return CliRunner().invoke(speechapp, ["search", *arguments], catch_exceptions=False)


def found(phrase, *arguments):
    result = run("--json", "--", phrase, ".") if not arguments else run("--json", phrase, *arguments)
    hits = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == (0 if hits else 1), result.stderr
    return hits


def cached_bytes():
    return b"".join(path.read_bytes() for path in index.index_path().parent.iterdir()).lower()


def test_it_prints_file_time_speaker_and_context_across_segments():
    write("a.json", "Ann>So that was the end of the budget.", "Ann>Cuts came later.", "Bo>What budget cuts?")
    assert run("budget cuts", ".").stdout.splitlines() == [
        "a.json  00:07  Ann: So that was the end of the budget. Cuts came later.",
        "a.json  00:12  Bo: What budget cuts?",
    ]
    assert found("budget cuts", ".", "--speaker", "BO") == [
        {"file": "a.json", "start": 12, "end": 13.5, "speaker": "Bo", "text": "What budget cuts?"}
    ]
    assert not found("later what", ".", "--speaker", "Ann")


@pytest.mark.parametrize(
    ("lines", "times"),
    [
        (["Ann>the budget", "Bo>Mm-hm.", "Ann>cuts", "Bo>Yes.", "Cy>Right.", "Ann>came"], [(1, 6.5)]),
        (["Ann>budget", "Bo>budget cuts came", "Ann>cuts came"], [(0, 5.5), (1, 3.5)]),
        (["Ann>budget", "Bo>Mm-hm.", "Cy>cuts came"], []),
        (["Ann>budget", "Bo>" + "a long answer " * 10, "Ann>cuts came"], []),
    ],
)
def test_a_phrase_is_found_though_others_cut_in(lines, times):
    write("a.json", *lines)
    assert [(hit["start"], hit["end"]) for hit in found("budget cuts came")] == times
    assert len(found("budget cuts came", ".", "--speaker", "ann")) == bool(times)


@pytest.mark.parametrize(
    ("text", "phrase", "start"),
    [
        ("Un CAFÉ, crème.", "cafe creme", 1),
        ("a cafe\u0301 here", "Café", 1),
        ("die Straße in Łódź", "STRASSE in lodz", 1),
        ("o İstanbul", "istanbul", 1),
        ("I don’t know", "dont", 1),
        ("I dont know", "don't", 1),
        ("a well-known — fact", "well known fact", 1),
        ("a well known fact", "well-known", 1),
        ("a well|-known fact", "wellknown", 1),
        ("the U.S. army", "us army", 1),
        ("it is Ann's", "ann", 2),
        ("the Annual fee", "ann", None),
        ("the Joann fee", "ann", None),
        ("the therapist", "the rapist", None),
        ("one two three", "one three", None),
        ("今日|は|東京|都に|行きます。", "京都", 2),
        ("今日|は、|東京|に", "今日は 東京", 0),
        ("これは|カ|です", "ガ", None),
        ("ผม|ชอบ|กินข้าว", "ข้าว", 2),
        ("저는 서울에서 왔어요", "서울", 1),
        ("قال كَتَبَ", "كتب", 1),
        ("यह काम है", "काम", 1),
        ("यह काम है", "कम", None),
        ("we live near or not here", 'NEAR" OR NOT*', 2),
        ("we live nearby", "near*", None),
        ("anything", "*", None),
        ("anything", '"', None),
    ],
)
def test_what_matches(text, phrase, start):
    write("a.json", text)
    assert [hit["start"] for hit in found(phrase)] == ([] if start is None else [start])


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from(["a", "B,", "ab", "é", "—"]), min_size=1, max_size=4), min_size=1), st.data())
def test_it_agrees_with_a_plain_scan_of_the_words(tmp_path_factory, lines, data):
    write(path := tmp_path_factory.mktemp("one") / "a.json", *map(" ".join, lines))
    phrase = data.draw(st.sampled_from([["a"], ["a", "b"], ["e", "ab"]]))
    plain = [(n, {"B,": "b", "é": "e"}.get(word, word)) for n, word in enumerate(sum(lines, [])) if word != "—"]  # noqa: RUF017
    expected = [n for at, (n, _) in enumerate(plain) if [word for _, word in plain[at : at + len(phrase)]] == phrase]
    assert [hit.start for hit in searching.search(" ".join(phrase), list_folder(path.parent))] == expected


def test_each_recording_is_reported_once(folder):
    for path in ("sub", ".hidden"):
        (folder / path).mkdir()
    names = "a.json a.srt a.vtt a.en.srt a.mp4.vtt b.mp3.json b.wav.json c.1.srt c.2.srt sub/a.vtt .hidden/a.json"
    for name in names.split():
        write(name, "good morning")
    write("a.de.srt", "guten Morgen")
    for name in ("a.mp4", "b.mp3", "b.wav"):
        (folder / name).touch()
    expected = ["a.json", "b.mp3.json", "b.wav.json", "c.1.srt", "c.2.srt", f"sub{os.sep}a.vtt"]
    assert [hit["file"] for hit in found("morning", ".", "sub", str(folder))] == expected
    assert [hit["file"] for hit in found("morgen")] == ["a.de.srt"]
    assert [hit["file"] for hit in found("morning", "a.srt")] == ["a.srt"]


def test_the_second_search_reads_no_transcript(monkeypatch):
    write("a.json", "good morning")
    found("good")
    monkeypatch.setattr(searching, "read_transcript", None)
    assert found("morning")


def test_it_is_never_stale_and_keeps_no_removed_word(folder):
    (folder / "other").mkdir()
    write("a.json", "with Xylander today")
    write("a.srt", "with Xylander today")
    write("other/b.json", "and Quirinius too")
    assert found("xylander") and b"xylander" in cached_bytes()
    before = (folder / "a.json").stat()
    write("a.json", "with Somebody today")
    os.utime("a.json", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree("other")
    assert not found("xylander") and found("somebody")
    assert b"xyland" not in cached_bytes() and b"uirini" not in cached_bytes()


def test_a_file_that_could_change_within_its_clocks_tick_is_read_again(monkeypatch):
    monkeypatch.setattr(index, "is_new", lambda status: True)
    write("a.json", "good morning")
    found("morning")
    monkeypatch.setattr(searching, "read_transcript", lambda *_, **__: Transcript(segments("good night")))
    assert found("night") and not found("morning")


def test_saved_runs_are_searched_and_their_edits_and_deletion_wipe_the_index():
    saving = Autosave.begin(Header(datetime.now().astimezone(), "Desk", "base", {}))
    saving.append(segments("Me>ask Xylander")[0])
    saving.close()
    assert run("xylander").stdout == f"{saving.run.name}  00:01  Me: ask Xylander\n"
    with saving.run.amending() as append:
        append(Edit(0, 1, segments("ask Quirinius")))
    assert b"xyland" not in cached_bytes()
    assert (run("xylander").exit_code, run("quirinius").exit_code) == (1, 0)
    saving.run.delete()
    assert b"uirini" not in cached_bytes()


def test_what_cannot_be_read_is_named_and_the_rest_is_searched(folder):
    write("a.json", "good morning")
    (folder / "settings.json").write_text('{"volume": 3}')
    assert run("morning", ".").stderr == ""
    (folder / "cut.json").write_text((folder / "a.json").read_text()[:80])
    result = run("morning", ".", "missing")
    assert (result.exit_code, result.stdout) == (2, "a.json  00:01  good morning\n")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["missing", "cut.json"]
    assert run("x" * 1001, ".").exit_code == 2


def test_a_folder_of_plain_text_is_explained(folder):
    write("a.txt", "good morning")
    assert "transcribe -f json" in run("morning", ".").stderr


def test_a_damaged_index_is_replaced_and_none_is_needed(monkeypatch, folder):
    write("a.json", "good morning")
    found("morning")
    if sys.platform != "win32":
        assert stat.S_IMODE(index.index_path().stat().st_mode) == 0o600
    index.index_path().write_bytes(b"not a database" * 100)
    assert found("morning")
    monkeypatch.setattr(index, "cache_folder", lambda: folder / "a.json")
    assert found("morning")


def test_control_characters_do_not_reach_the_terminal():
    write("a.json", "\x1b[2JAnn>good \x07 morning")
    assert run("good morning", ".").stdout == "a.json  00:00   [2JAnn: good   morning\n"


def test_what_finds_nothing_by_a_slip_is_explained():
    assert "needs quotes" in run("good", "morning").stderr
    assert "name a folder" in run("morning").stderr


def test_an_ambiguous_encoding_can_be_named_and_named_again(folder):
    (folder / "a.srt").write_text("1\n00:00:01,000 --> 00:00:05,000\nWe heard a symphony by Dvořák.\n", "cp1250")
    assert "--encoding" in run("dvorak", ".").stderr
    assert not found("dvorak", ".", "--encoding", "cp1252")
    assert found("dvorak", ".", "--encoding", "cp1250")
