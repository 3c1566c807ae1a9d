"""ASS, as pysubs2 and FFmpeg read it."""

from dataclasses import replace

import pysubs2
import pytest
import srt

from speechapp import SpeechappError, Transcript
from speechapp.formats.retiming import with_text
from tests.files.media import ffmpeg
from tests.formats.speech import STYLED_ASS, said

TALK = Transcript(
    (
        said("Good morning.", speaker="Lee, Ann"),
        said(r"Type {\b1} in C:\New.", start=2, speaker="Bob"),
        said("Thanks.", start=5, speaker="Lee, Ann"),
    )
)


@pytest.fixture
def load(tmp_path):
    def read(text, name="a.ass"):
        (tmp_path / name).write_bytes(text.encode())
        return Transcript.load(tmp_path / name)

    return read


def test_each_speaker_has_a_style_and_the_cues_are_those_of_srt():
    parsed = pysubs2.SSAFile.from_string(TALK.format("ass"))
    assert [event.style for event in parsed] == [event.name for event in parsed] == ["Lee; Ann", "Bob", "Lee; Ann"]
    assert parsed.styles["Bob"].primarycolor != parsed.styles["Lee; Ann"].primarycolor
    times = [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in srt.parse(TALK.format("srt"))]
    assert [(event.start / 1000, event.end / 1000) for event in parsed] == times


def test_text_that_looks_like_ass_stays_text(load, tmp_path):
    assert load(TALK.format("ass")).text == TALK.text
    shown = ffmpeg("-i", tmp_path / "a.ass", "-c:s", "text", "-f", "srt", "-").decode()
    assert "b1" in shown and r"C:\New." in shown.replace("\u2060", "")


def test_a_styled_file_is_written_again_as_it_was_also_through_json(load):
    transcript = load(STYLED_ASS.replace("\n", "\r\n"))
    assert transcript.format("ass") == load(transcript.format("json"), "a.json").format("ass") == STYLED_ASS
    assert transcript.format("txt") == "Closed today\n\nAnn: Well, good morning to you.\n"


def test_srt_and_vtt_get_what_they_can_show(load):
    transcript = load(STYLED_ASS)
    assert [cue.content for cue in srt.parse(transcript.format("srt"))] == [
        "{\\an8}<b>Closed\u00a0today</b>",
        "Ann: Well, <i>good</i> morning\nto you.",
    ]
    assert "00:00:01.000 --> 00:00:02.500 line:0\n<b>Closed" in transcript.format("vtt")


def test_ass_gets_the_tags_and_places_of_vtt(load):
    transcript = load("WEBVTT\n\n00:01.000 --> 00:02.000 line:10% align:left\n<i>R&amp;D</i>\nnow\n", "a.vtt")
    assert transcript.format("ass").endswith(r",,{\an7}{\i1}R&D{\i0}\Nnow" + "\n")


def test_a_correction_or_a_narrower_layout_keeps_an_events_style(load):
    transcript = load(STYLED_ASS)
    corrected = replace(transcript, segments=(with_text(transcript.segments, 0, "Open today"), transcript.segments[1]))
    assert r"Sign,,0,0,20,,{\pos(960,80)}Open today" in corrected.format("ass")
    narrow = pysubs2.SSAFile.from_string(transcript.format("ass", max_line_width=7, max_lines=1))
    assert [event.text for event in narrow if event.layer == 1] == [r"{\pos(960,80)}Closed", r"{\pos(960,80)}today"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[Script Info]\nTitle: x\n", "no .Events."), (STYLED_ASS.replace("0:00:03.00", "soon"), "line 15: cannot read")],
)
def test_what_cannot_be_read_is_named(load, text, cause):
    with pytest.raises(SpeechappError, match=cause):
        load(text)
