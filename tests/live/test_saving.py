import json
import shutil
import stat
import sys
from datetime import datetime

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speechapp import Segment, SpeechappError, Word
from speechapp.cli.main import speechapp
from speechapp.formats.runs import Edit, Gap, Header, Rename
from speechapp.jobs.live import autosave
from speechapp.jobs.live.events import Notice
from speechapp.jobs.live.run_text import RunText
from speechapp.jobs.live.saved_runs import find_run, saved_runs
from speechapp.recognition.options import DecodingOptions
from speechapp.transcript import Note
from speechapp.tui.search import search_pattern
from tests.live.driving import finish, saved_texts, texts, wait_until
from tests.live.scripted import RATE, speak


@pytest.fixture
def record(begin, talker):
    def record_run(text, **options):
        run = begin(talker, **options)
        talker.say(speak(text))
        wait_until(talker.is_done)
        finish(run)
        return run.saved

    return record_run


def history(*arguments, **options):
    return CliRunner().invoke(speechapp, ["history", *map(str, arguments)], **options)


def date_of(run):
    return f"{run.read()[0].started:%Y-%m-%d %H:%M}".split()


def test_a_run_is_a_versioned_file_of_json_lines(record):
    header, final, end = map(json.loads, record("good morning").path.read_text().splitlines())
    assert (header["type"], header["version"], header["source"]) == ("run", 1, "Desk microphone")
    assert (final["type"], final["text"], final["start"], final["end"]) == ("final", "good morning", 0, 0.7)
    assert end == {"type": "end", "seconds": 1.8}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_the_user_can_read_a_run(begin, talker, record, data):
    record("good morning", keep_audio=True)
    run = begin(talker)
    talker.say(speak("one two"))
    wait_until(lambda: run.entries)
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in data.rglob("*")}
    assert modes == dict.fromkeys(["", ".jsonl", ".flac", ".waiting", ".f32", ".lock"], 0)


@pytest.mark.parametrize(("text", "limit"), [("one two three | " * 40, 8), ("| " * 200, 45)], ids=["speech", "silence"])
def test_audio_leaves_the_disk_once_it_is_done_with(begin, talker, text, limit):
    run = begin(talker)
    for second in np.array_split(audio := speak(text), len(audio) // RATE):
        talker.say(second)
        wait_until(lambda: talker.is_done() and run.status().lag == 0)
    assert sum(path.stat().st_size for path in run.saved.waiting_audio.iterdir()) < limit * RATE * 4


def test_keep_audio_keeps_all_of_it(record):
    text = "good morning | one two three | " * 3
    kept, rate = soundfile.read(record(text, keep_audio=True).kept_audio)
    assert rate == RATE
    np.testing.assert_allclose(kept, speak(text), atol=1e-4)


def test_a_run_without_words_leaves_nothing(record, data):
    record("")
    assert not list((data / "runs").iterdir())


def test_a_note_is_kept_though_no_word_was_heard(begin, talker):
    (run := begin(talker)).amend(Note(0, "ring Anna"))
    finish(run)
    assert "ring Anna" in history("show", "-f", "md").stdout and run.saved.name in history().stdout


def test_a_data_folder_that_cannot_be_used_names_the_cure(begin, talker, data):
    data.write_text("in the way")
    with pytest.raises(SpeechappError, match="--no-save"):
        begin(talker)


def test_a_run_cut_at_any_byte_opens_with_its_whole_finals(record):
    run = record("good morning | one two")
    whole = run.path.read_bytes()
    for size in range(whole.index(b"\n"), len(whole)):
        run.path.write_bytes(whole[:size])
        assert texts(run.read()[1]) == ["good morning", "one two"][: whole[: size + 1].count(b"\n") - 1]


def test_unknown_records_are_passed_over_and_a_newer_version_is_refused(record):
    run, other = record("good morning"), record("one two")
    run.path.write_text(run.path.read_text() + '{"type": "bookmark"}\n[1]\n')
    assert saved_texts(run.name) == ["good morning"]
    run.path.write_text(run.path.read_text().replace('"version": 1', '"version": 2'))
    listing = history()
    assert "newer speechapp" in listing.stderr and other.name in listing.stdout


def test_history_lists_shows_and_searches(record):
    assert history().stderr == "No runs are saved yet.\n"
    first, second = record("good morning | the boats go"), record("one [/b] boats")
    assert [line.split() for line in history().stdout.splitlines()[1:]] == [
        [first.name, "00:03", "5", *date_of(first), "good", "morning", "the", "boats", "go"],
        [second.name, "00:02", "3", *date_of(second), "one", "[/b]", "boats"],
    ]
    assert history("show").stdout == "one [/b] boats\n"
    assert history("show", first.name, "--times").stdout == "00:00  good morning\n00:01  the boats go\n"
    assert json.loads(history("show", "-f", "json").stdout)["text"] == "one [/b] boats"
    assert history("search", "THE", "boats").stdout == f"{first.name}  00:01  the boats go\n"
    assert history("search", "[/b]").stdout == f"{second.name}  00:00  one [/b] boats\n"
    assert history("search", "river").exit_code == history("show", "1999").exit_code == 1


def test_history_shows_a_title_and_the_length_of_the_audio(record):
    run = record("good morning" + " |" * 70, title="Stand-up")
    assert history().stdout.splitlines()[1].split() == [run.name, "01:04", "2", *date_of(run), "Stand-up"]
    history("title", "last", "Budget", "\x1b[2Jtalk")
    assert history().stdout.splitlines()[1].endswith("Budget  [2Jtalk")


def test_an_export_says_what_language_was_heard(record, engine):
    engine.spoken = "de"
    record("good morning")
    assert json.loads(history("show", "-f", "json").stdout)["language"] == "de"


def test_speech_in_another_language_than_the_one_chosen_gets_one_warning(begin, talker, engine):
    engine.languages, engine.spoken = ("en", "es"), "es"
    run = begin(talker, decoding=DecodingOptions(language="en"))
    talker.say(speak("one two three four five six | " * 5))
    wait_until(talker.is_done)
    finish(run)
    [notice] = [event for _ in range(run.events.qsize()) if isinstance(event := run.events.get(), Notice)]
    assert "the language es, not en" in notice.text


def said(text, start, speaker=None):
    return Segment(tuple(Word(f" {word}", start, start + 0.5, 1) for word in text.split()), speaker)


def test_edits_are_appended_and_history_gives_the_edited_text(record, tmp_path):
    run = record("good morning | the boats | go under")
    with run.path.open("ab") as file:
        file.write(b'{"type": "ed')
    before = run.path.read_bytes()
    with run.amending() as append:
        append(Edit(1, 2, (said("the goats go under", 1.7, "Speaker 1"),)), Rename("Speaker 1", "Anna"))
    assert run.path.read_bytes().startswith(before)
    assert history("show").stdout == "good morning\n\nAnna: the goats go under\n"
    assert history("search", "goats").stdout == f"{run.name}  00:01  Anna: the goats go under\n"
    assert history("search", "boats").exit_code == 1
    history("export", "-o", tmp_path, "-f", "srt")
    assert "goats" in (tmp_path / f"{run.name}.srt").read_text()
    assert texts(run.text(edited=False).entries) == ["good morning", "the boats", "go under"]


def test_an_edit_counts_only_segments_and_keeps_the_gaps():
    one, gap, two, three = said("one", 0), Gap(1, "paused", 5), said("two", 2), said("three", 3)
    text = RunText([one, gap, two, Edit(0, 2, (said("a", 0), said("b", 2))), Edit(2, 0, (three,))])
    assert text.entries == [said("a", 0), gap, said("b", 2), three]


def test_a_rename_holds_for_later_finals():
    text = RunText([said("a", 0, "Them"), Rename("Them", "Ana"), Rename("Ana", "Anna"), said("b", 1, "Them")])
    assert [entry.speaker for entry in text.entries] == ["Anna", "Anna"]


def test_history_exports_every_format_and_replaces_nothing_unasked(record, tmp_path):
    run = record("good morning")
    assert history("export", "-o", tmp_path / "out", "-f", "all").exit_code == 0
    written = {path.suffix: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert written.keys() == {".txt", ".srt", ".vtt", ".tsv", ".json"}
    assert all("good morning" in text for text in written.values())
    (edited := tmp_path / "out" / f"{run.name}.txt").write_text("edited")
    assert history("export", "-o", tmp_path / "out").exit_code == 1
    assert edited.read_text() == "edited"


def test_history_deletes_only_when_told_twice(record, data):
    first, second = record("good morning", keep_audio=True), record("one two")
    assert history("delete").exit_code == 2
    history("delete", first.name, input="n\n")
    assert saved_runs() == [first, second]
    history("delete", first.name, input="y\n")
    assert list((data / "runs").iterdir()) == [second.path]
    history("delete", "--all", "--yes")
    with pytest.raises(SpeechappError, match="no saved runs"):
        find_run("last")


def test_a_run_killed_while_its_audio_is_encoded_leaves_nothing_once_deleted(record, data, tmp_path, monkeypatch):
    def copy_what_a_kill_would_leave(folder):
        shutil.copytree(data, tmp_path / "killed")
        return []

    monkeypatch.setattr(autosave, "read_leftovers", copy_what_a_kill_would_leave)
    record("good morning", keep_audio=True)
    monkeypatch.setenv("SPEECHAPP_DATA", str(tmp_path / "killed"))
    assert len(list(tmp_path.glob("killed/**/*.part"))) == 1
    history("delete", "--all", "--yes")
    assert list(tmp_path.glob("killed/runs/*")) == []


@pytest.mark.parametrize(
    ("phrase", "found"),
    [
        ("friday?", ["Friday"]),
        ('"On, friday" - then', ["On Friday, then"]),
        ("'it’s' well-known", ["it's well known"]),
        ("$3.50", ["$3.50"]),
        ("?", ["?"]),
        ("friday on", []),
        (" ", []),
    ],
)
def test_a_phrase_is_found_whatever_its_marks(phrase, found):
    assert search_pattern(phrase).findall("On Friday, then? Yes, it's well known at $3.50.") == found


def test_the_last_run_is_the_newest_though_the_clocks_went_back():
    for started in ("2026-10-25T02:50:00+02:00", "2026-10-25T02:10:00+01:00"):
        autosave.Autosave.begin(Header(datetime.fromisoformat(started), "Desk", "base", {})).close()
    assert find_run("last").name == "20261025-021000"
