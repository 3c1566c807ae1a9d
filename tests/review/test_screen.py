"""The review screen, driven by its keys."""

import shutil

import docx
import pytest
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.formats.runs import Gap
from speechapp.jobs.model_options import ModelOptions
from speechapp.jobs.review.documents import RunDocument
from speechapp.jobs.review.recordings import Transcription, recording_of
from speechapp.recognition.options import DecodingOptions
from tests.clips import RECORDINGS
from tests.formats.speech import said
from tests.review.driving import reviewing
from tests.review.test_editor import saved_run

pytestmark = pytest.mark.anyio


def lines(path):
    return [(segment.speaker, segment.text) for segment in Transcript.load(path).segments]


async def test_the_cursor_moves_by_words_rows_and_unsure_words_with_no_audio(talk):
    async with reviewing(talk) as screen:
        await screen.shows("No audio: there is none")
        moves = {
            "right": "morning,",
            "down": "is",
            "tab": "says.",
            "shift+tab": "Rogan.",
            "end": "says.",
            "b": "better.",
        }
        for key, word in moves.items():
            await screen.press(key)
            assert screen.cursor == word
        await screen.pilot.click(screen.app.view, offset=(26, 1))
        await screen.until(lambda: screen.cursor == "morning," and screen.style_of("morning,").reverse)


async def test_an_unsure_word_is_typed_over_in_place_and_undone(talk):
    async with reviewing(talk) as screen:
        row = screen.text.splitlines()[1]
        await screen.press("tab", "enter")
        await screen.shows("Listen again")
        assert screen.text.splitlines()[1] == row
        await screen.type("[/Lee")
        await screen.shows("Good morning, Sir [/Lee.")
        assert lines(talk)[0][1] == "Good morning, Sir [/Lee."
        await screen.press("enter", "x", "escape", "u")
        await screen.shows("Undid the edit.")
        assert lines(talk)[0][1] == "Good morning, Sir Rogan."


async def test_a_transcript_is_made_quotable_and_exported(talk, monkeypatch):
    monkeypatch.chdir(talk.parent)
    async with reviewing(talk) as screen:
        await screen.press("slash", *"it is", "escape", "s", "w", "enter", "J", "n")
        await screen.type("Ann")
        await screen.press("r", *"sir rogan")
        await screen.shows("Found 2 times")
        await screen.press("enter", *"Lee", "enter", "e")
        await screen.type("out.docx")
        await screen.shows("Exported to")
    assert [paragraph.text for paragraph in docx.Document(talk.parent / "out.docx").paragraphs] == [
        "out",
        "[00:01] Speaker 1: Good morning, Lee. How is the cough?",
        "[00:05] Ann: It is better. The coughing stopped, Lee says.",
    ]


async def test_a_digit_gives_a_segment_to_that_speaker_and_goes_on(talk):
    async with reviewing(talk) as screen:
        await screen.press("2", "1", "1", "3")
        await screen.shows("There is no speaker 3")
    assert [speaker for speaker, _ in lines(talk)] == ["Speaker 2", "Speaker 1", "Speaker 1"]


async def test_typing_is_kept_when_it_cannot_be_saved(talk):
    async with reviewing(talk) as screen:
        talk.write_text("changed")
        await screen.press("enter", *"Hi", "enter")
        await screen.shows("talk.json was changed")
        await screen.press("escape")
        assert screen.app.screen.query_one("TextArea").text.startswith("Hi morning")


async def test_a_run_is_edited_past_its_gaps_titled_and_restored(tmp_path):
    run = saved_run(tmp_path, Gap(0, "paused", 5), said("One \x1b[2Jtwo."), Gap(1, "paused", 5), said("Three.", 2))
    with RunDocument.claiming(run) as document:
        async with reviewing(document) as screen:
            await screen.press("up", "down", "enter", "backspace", "backspace", "delete", "enter", "T", *"Hi", "enter")
            await screen.shows("Hi · 20260314-093000")
            assert (run.text().title, len(run.text().transcript.segments)) == ("Hi", 1)
            await screen.press("O")
            await screen.shows("Three.")
            assert "\x1b" not in screen.text


async def test_every_key_is_harmless_in_an_empty_transcript(tmp_path):
    Transcript().save(tmp_path / "empty.srt")
    async with reviewing(tmp_path / "empty.srt") as screen:
        await screen.press("tab", "enter", *" brsJwnuOca1", "down", "pagedown", "end", "slash", "x", "escape")
        await screen.shows("There are no words in it.")


async def test_a_long_transcript_opens_at_its_start_and_pages(tmp_path):
    Transcript(tuple(said(f"Line{index}.", index) for index in range(500))).save(tmp_path / "long.json")
    async with reviewing(tmp_path / "long.json") as screen:
        assert "Line0." in screen.text
        await screen.press("pagedown", "pagedown")
        await screen.until(lambda: screen.cursor in screen.text and "Line20." not in screen.text)
        await screen.press("end", "enter", *"Last", "enter")
        await screen.shows("08:19  Last.")


async def test_a_recording_is_transcribed_into_the_screen_and_its_edits_outlast_transcribe(tmp_path, base_recognizer):
    audio, target = tmp_path / "hello.flac", tmp_path / "out" / "hello.json"
    shutil.copy(RECORDINGS / "hello.flac", audio)
    job = Transcription(audio, target, None, ModelOptions("base", 1), DecodingOptions(verbatim=True, greedy=True))
    async with reviewing(job) as screen:
        await screen.shows("edits are saved")
        await screen.press("enter", *"Fine", "enter")
        await screen.shows("Fine morning")
    again = CliRunner().invoke(speechapp, ["transcribe", str(audio), "-o", str(target.parent), "-f", "json"])
    assert (again.exit_code, "has been edited" in again.stderr) == (1, True)
    assert Transcript.load(target).text.startswith("Fine morning")
    assert recording_of(target) == audio


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.json"], "nowhere.json: no such file"),
        (["nowhere"], "no saved runs"),
        (["notes.txt"], "not audio or video"),
        (["bad.srt"], "not subtitles"),
        (["talk.json", "--audio", "nowhere.wav"], "nowhere.wav: no such file"),
        (["talk.json"], "needs a terminal"),
    ],
)
def test_what_cannot_be_opened_gets_one_line(talk, monkeypatch, arguments, cause):
    monkeypatch.chdir(talk.parent)
    for name in ("notes.txt", "bad.srt"):
        (talk.parent / name).write_text("Some words.")
    result = CliRunner().invoke(speechapp, ["open", *arguments], catch_exceptions=False)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and cause in line


async def test_a_note_is_added_at_the_cursor_changed_and_deleted(talk):
    async with reviewing(talk) as screen:
        await screen.press("down", "M", *"[b]Ask", "enter")
        await screen.shows("00:04             ◆ Note: [b]Ask")
        assert "better.\n\n> [00:04] Note: [b]Ask\n\n[00:08]" in Transcript.load(talk).format("md")
        await screen.press("M", *"Why", "enter")
        assert [note.text for note in Transcript.load(talk).notes] == ["Why"]
        await screen.press("M", "backspace", "enter")
        await screen.until(lambda: "◆" not in screen.text and not Transcript.load(talk).notes)


async def test_a_fast_cue_is_marked_and_lengthened_as_far_as_the_next(tmp_path):
    cues = "1\n00:00:01,000 --> 00:00:02,000\nTwenty letters, okay\n\n2\n00:00:02,250 --> 00:00:04,000\nYes.\n\n"
    (path := tmp_path / "a.srt").write_text(cues)
    async with reviewing(path) as screen:
        await screen.shows("00:01» Twenty")
        await screen.press("down", "f")
        await screen.shows("00:01.000 → 00:02.000  20 cps")
        await screen.press(*"}}}}[")
        await screen.shows("the cue can go no further")
        assert "»" not in screen.text
    assert path.read_text() == cues.replace("01,000 --> 00:00:02,000", "00,900 --> 00:00:02,250")
