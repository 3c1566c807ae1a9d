"""Edits, and what they leave on disk."""

import errno
import json
import os
import re
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
import srt
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, SpeechappError, Transcript, Word
from speechapp.formats.json_format import to_json
from speechapp.formats.runs import Gap, Header, header_fields, record_fields, to_line
from speechapp.jobs.live.saved_runs import SavedRun
from speechapp.jobs.review.cursor import Cursor, word_at
from speechapp.jobs.review.documents import RunDocument, TranscriptFile
from speechapp.jobs.review.editor import Editor
from speechapp.jobs.review.recordings import recording_of, transcript_of
from tests.formats.speech import said

SRT = "1\n00:00:01,000 --> 00:00:03,000\n<i>We met Sir</i>\n\n2\n00:00:03,000 --> 00:00:05,000\nRogan at\nthe gate.\n\n"


def editor_of(path):
    return Editor(TranscriptFile(path))


def saved_run(folder, *records):
    header = Header(datetime(2026, 3, 14, 9, 30, tzinfo=UTC), "a microphone", "large", {})
    run = SavedRun(folder / "20260314-093000.jsonl")
    run.path.write_text("".join(map(to_line, [header_fields(header), *map(record_fields, records)])))
    return run


def test_an_edit_is_on_disk_at_once_and_untouched_words_keep_their_times(talk):
    before = Transcript.load(talk).segments[0].words
    editor_of(talk).set_text(0, "Good morning, Doctor Ann Rogan.")
    after = Transcript.load(talk).segments[0].words
    assert (after[:2], after[-1]) == (before[:2], before[-1])
    assert before[2].start == after[2].start < after[3].start < after[3].end == before[2].end


@pytest.mark.parametrize(
    ("phrase", "replacement", "count", "result"),
    [
        (
            "sir rogan",
            "Dr. Lee",
            2,
            "Good morning, Dr. Lee. How is the cough? It is better. The coughing stopped, Dr. Lee",
        ),
        ("cough", r"\1 & cold", 1, r"the \1 & cold? It is better. The coughing"),
        ("the", "that", 2, "is that cough? It is better. That coughing"),
        ("better", "", 1, "It is. The"),
        ("morning,", "evening;", 1, "Good evening; Sir"),
        (" ", "x", 0, "Good morning,"),
    ],
)
def test_whole_words_are_replaced_everywhere(talk, phrase, replacement, count, result):
    editor = editor_of(talk)
    assert editor.count(phrase) == editor.replace_everywhere(phrase, replacement) == count
    assert result in Transcript.load(talk).text


def test_subtitles_are_edited_in_their_own_format_even_across_cues(tmp_path):
    (path := tmp_path / "talk.srt").write_text(SRT)
    editor = editor_of(path)
    editor.replace_everywhere("sir rogan", "Dr. Lee")
    assert path.read_text() == SRT.replace("Sir", "Dr. Lee").replace("Rogan at", "at")
    editor.split(Cursor(0, 1))
    editor.join(1)
    first, second = srt.parse(path.read_text())
    assert (first.content, second.content) == ("<i>We</i>", "<i>met Dr. Lee</i>\nat\nthe gate.")
    assert (first.start.seconds, first.end, second.end.seconds) == (1, second.start, 5)


def test_the_original_can_be_had_back_in_a_later_session(talk):
    original = talk.read_bytes()
    editor_of(talk).set_text(0, "")
    editor_of(talk).rename_speaker("Speaker 2", "Ann")
    editor = editor_of(talk)
    assert editor.document.original_path.read_bytes() == original
    editor.restore_original()
    assert talk.read_bytes() == original
    editor.undo()
    assert [segment.speaker for segment in Transcript.load(talk).segments] == ["Speaker 1", "Ann"]


def test_another_programs_change_is_never_overwritten_and_becomes_the_new_original(talk):
    editor = editor_of(talk)
    editor.set_text(0, "Mine.")
    Transcript((said("Theirs."),)).save(talk)
    with pytest.raises(SpeechappError, match="changed by another screen or program"):
        editor.set_text(0, "Mine again.")
    editor = editor_of(talk)
    editor.set_text(0, "Ours.")
    assert editor.document.original().text == "Theirs."
    assert "Sir Rogan" in (editor.document.original_path.parent / "original-1.json").read_text()


def test_an_edit_that_cannot_be_saved_changes_nothing(talk, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    editor, before = editor_of(talk), talk.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SpeechappError, match="no space left"):
        editor.join(0)
    assert (talk.read_bytes(), len(editor.segments), editor.is_edited) == (before, 3, False)


def test_a_run_is_only_appended_to_and_keeps_its_gaps(tmp_path):
    run = saved_run(tmp_path, said("One two."), Gap(1, "paused", 5), said("Three four.", 2))
    before = run.path.read_bytes()
    with RunDocument.claiming(run) as document:
        editor = Editor(document)
        editor.split(Cursor(1, 1))
        editor.set_text(2, "five.")
        assert document.original().text == "One two. Three four."
    assert run.path.read_bytes().startswith(before)
    assert [entry.text for entry in run.text().entries] == ["One two.", "paused for 5.0 s", "Three", "five."]


def test_a_speaker_of_hundreds_of_segments_is_renamed_in_one_record(tmp_path):
    run = saved_run(tmp_path, *(said("Yes.", index, speaker="AB"[index % 2]) for index in range(300)))
    with RunDocument.claiming(run) as document:
        Editor(document).rename_speaker("B", "Bob")
    assert [json.loads(line)["type"] for line in run.path.read_text().splitlines()].count("edit") == 1
    assert [entry.speaker for entry in run.text().entries] == ["A", "Bob"] * 150


PLACE = st.integers(0, 3)
ACTIONS = st.one_of(
    st.tuples(st.just(Editor.set_text), PLACE, st.sampled_from(["", "one", "Two new words."])),
    st.tuples(st.just(Editor.replace_everywhere), st.sampled_from(["one", "two three"]), st.sampled_from(["", "a b"])),
    st.tuples(st.just(Editor.split), st.builds(Cursor, PLACE, st.just(1))),
    st.tuples(st.just(Editor.join), PLACE),
    st.tuples(st.just(Editor.set_note), PLACE, st.sampled_from(["", "one note"])),
    st.tuples(st.just(Editor.set_speaker), PLACE, st.sampled_from([None, "Ann"])),
    st.tuples(st.sampled_from([Editor.undo, Editor.redo, Editor.restore_original])),
)


@settings(max_examples=40)
@given(actions=st.lists(ACTIONS, max_size=8))
def test_any_edits_read_back_as_they_were_made_and_undo_to_the_original(actions):
    segments = [said("one two"), said("three one four", 1), said("one", 3, speaker="Bob"), said("five six", 4)]
    with tempfile.TemporaryDirectory() as folder:
        run = saved_run(Path(folder), *segments[:2], Gap(2.5, "paused", 5), *segments[2:])
        original = run.text().entries
        with RunDocument.claiming(run) as document:
            editor = Editor(document)
            for action, *arguments in actions:
                with suppress(SpeechappError, IndexError):
                    action(editor, *arguments)
                assert to_json(run.text().transcript) == to_json(editor.transcript)
                assert editor.text.transcript == editor.transcript
            while editor.is_edited:
                editor.undo()
        assert run.text().transcript.segments == tuple(entry for entry in original if not isinstance(entry, Gap))


def test_the_spoken_word_is_found_under_an_interruption():
    segments = [said("a long turn that goes on and on"), said("Yes.", 0.5)]
    assert [word_at(segments, time) for time in (-1, 0.55, 1.25, 99)] == [(0, 0), (1, 0), (0, 4), (1, 0)]


def test_a_transcript_and_its_recording_find_each_other_by_name(tmp_path):
    for name in ("a [1].MP4", "a [1].en.srt", "a [1].txt", "b.wav", "b.wav.json", "b.srt"):
        (tmp_path / name).touch()
    assert recording_of(tmp_path / "a [1].en.srt").name == "a [1].MP4"
    assert recording_of(tmp_path / "b.wav.json").name == "b.wav"
    assert transcript_of(tmp_path / "b.wav", tmp_path).name == "b.wav.json"
    assert transcript_of(tmp_path / "a [1].MP4", tmp_path).name == "a [1].json"


def test_replacing_reaches_speakers_and_notes_and_what_is_typed_is_sure(talk):
    editor = editor_of(talk)
    editor.rename_speaker("Speaker 2", "Rogan's nurse")
    editor.set_note(4, "Ask Rogan.")
    assert editor.replace_everywhere("rogan", "Lee") == 4
    assert "rogan" not in talk.read_text().lower()
    saved = Transcript.load(talk)
    assert (saved.segments[2].speaker, saved.notes[0].text, saved.words[3].probability) == (
        "Lee's nurse",
        "Ask Lee.",
        1,
    )


def test_a_runs_title_is_replaced_too(tmp_path):
    with RunDocument.claiming(run := saved_run(tmp_path, said("Hello."))) as document:
        editor = Editor(document)
        editor.set_title("With Rogan")
        assert (editor.replace_everywhere("rogan", "Lee"), run.text().title) == (1, "With Lee")
        editor.undo()
    assert run.text().title == "With Rogan"


def test_a_cues_name_and_notes_are_written_once_whatever_becomes_of_it(tmp_path):
    cues = (f"NOTE n{n}\n\nid{n}\n00:0{n}.000 --> 00:0{n + 1}.000\nSome words\n\n" for n in (1, 3, 5, 7))
    (path := tmp_path / "a.vtt").write_text("WEBVTT\n\n" + "".join(cues))
    editor = editor_of(path)
    editor.split(Cursor(3, 1))
    editor.move_cue(4, start=0.1)
    editor.join(1)
    editor.set_text(0, "")
    assert re.findall(r"n\d|id\d", path.read_text()) == ["n1", "n3", "id3", "n5", "n7", "id7"]


def test_japanese_is_edited_with_no_spaces_and_keeps_its_language(tmp_path):
    def segment(start, *words):
        return Segment(
            tuple(Word(word, start + at, start + at + 1, 0.9) for at, word in enumerate(words)), language="ja"
        )

    Transcript((segment(0, "田中", "さんは"), segment(2, "東京に", "います。")), "ja").save(path := tmp_path / "a.json")
    editor = editor_of(path)
    editor.join(0)
    assert editor.replace_everywhere("田中", "山田") == 1
    editor.split(Cursor(0, 2))
    editor.set_text(1, "大阪にいます。")
    saved = Transcript.load(path)
    assert saved.format("txt") == "山田さんは大阪にいます。\n"
    assert [(each.start, each.language) for each in saved.segments] == [(0, "ja"), (2, "ja")]
