"""SRT and VTT as people have them."""

from dataclasses import replace

import pytest
import srt
import webvtt

from speechapp import SpeechappError, Transcript
from speechapp.formats.retiming import with_text
from tests.formats.speech import said

SRT = """\
1
00:00:01,000 --> 00:00:02,500
<i>Good morning,</i>
- R&D <inaudible>

2
00:00:02,400 --> 00:00:14,000
{\\an8}<font color="red">C:\\New</font> was built in
1984

"""
VTT = """\
WEBVTT - a talk
Kind: captions

STYLE
::cue { color: red }

NOTE moved from 00:00:07.000 to 00:00:08.000,
by me

intro
00:01.000 --> 00:02.500 line:0 align:start
<v.loud Ann Lee><i>Good</i><00:01.500><c> morning,</c><00:02.000> R&amp;D

NOTE
the second cue

2
00:00:02.400 --> 00:00:14.000
<v Bob>Built in</v>
<v Ann Lee>1984</v>"""


@pytest.fixture
def load(tmp_path):
    def read(text, name="a.srt"):
        (tmp_path / name).write_bytes(text.encode())
        return Transcript.load(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        SRT,
        "\ufeff" + SRT.replace("\n", "\r\n"),
        SRT.rstrip(),
        SRT.replace("1\n00", "00").replace("2\n00", "00"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n\n", "\n \n\n").replace(" --> ", "-->"),
        SRT + "3\n00:00:15,000 --> 00:00:16,000\n\n",
        SRT.replace("\n", "\n\n"),
        SRT + "3",
    ],
    ids=[
        "clean",
        "CRLF",
        "no final blank line",
        "no numbers",
        "no blank lines",
        "odd spaces",
        "empty cue",
        "double",
        "cut off",
    ],
)
def test_srt_keeps_its_cues_and_no_timecode_is_a_word(load, saved):
    transcript = load(saved)
    assert transcript.text == "Good morning, - R&D <inaudible> C:\\New was built in 1984"
    assert transcript.format("srt").replace("\u2060", "") == SRT


def test_srt_becomes_vtt_with_the_tags_that_vtt_has(load):
    assert [(cue.start, cue.end, cue.raw_text) for cue in webvtt.from_string(load(SRT).format("vtt"))] == [
        ("00:00:01.000", "00:00:02.500", "<i>Good morning,</i>\n- R&amp;D &lt;inaudible&gt;"),
        ("00:00:02.400", "00:00:14.000", "C:\\New was built in\n1984"),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_vtt_gives_its_cues_and_voices_and_keeps_its_styles_notes_and_identifiers(load, line_end):
    transcript = load(VTT.replace("\n", line_end), "a.vtt")
    assert transcript.format("txt") == "Ann Lee: Good morning, R&D\n\nBob: Built in\n\nAnn Lee: 1984\n"
    assert [cue.content for cue in srt.parse(transcript.format("srt"))] == [
        "Ann Lee: <i>Good</i> morning, R&D",
        "Bob: Built in\nAnn Lee: 1984",
    ]
    assert transcript.format("vtt") == (
        VTT.replace("00:01.000 --> 00:02.500", "00:00:01.000 --> 00:00:02.500") + "\n\n"
    )


@pytest.mark.parametrize(("text", "name"), [(SRT, "srt"), (VTT, "vtt")])
def test_cues_survive_a_trip_through_json(load, text, name):
    transcript = load(text, f"a.{name}")
    assert load(transcript.format("json"), "a.json").format(name) == transcript.format(name)


@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_our_own_markup_like_text_reads_back_as_text(load, name):
    transcript = Transcript((said("a <b>bold</b> --> {\\an8} &amp; move"),))
    again = load(transcript.format(name), f"a.{name}")
    assert (again.text, again.format(name)) == (transcript.text, transcript.format(name))


def test_a_vtt_with_channels_named_in_its_text_is_read_whole(load):
    stored = "WEBVTT\n\n00:00:00.100 --> 00:00:01.100\nChannel 1: Hello.\n\n"
    assert load(stored, "a.vtt").format("vtt") == stored


def test_a_correction_keeps_a_cues_tags_and_lines(load):
    transcript = load(SRT)
    corrected = with_text(transcript.segments, 0, "Good day to you, - Sales <inaudible>")
    (cue,) = srt.parse(replace(transcript, segments=(corrected,)).format("srt"))
    assert cue.content.replace("\u2060", "") == "<i>Good day to you,</i>\n- Sales <inaudible>"


def test_another_layout_cuts_only_the_cues_that_do_not_fit(load):
    cues = [cue.content for cue in srt.parse(load(SRT).format("srt", max_line_width=17))]
    assert cues[0].startswith("<i>Good morning,</i>\n") and all(cue.startswith("{\\an8}") for cue in cues[1:])
    lines = [cue.replace("{\\an8}", "").split("\n") for cue in cues]
    assert all(len(line) <= 17 for cue in lines[1:] for line in cue)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("Just some words.", "a.srt", "not subtitles"),
        ("Just some words.", "a.txt", "not JSON, SRT, VTT or ASS"),
        (SRT.replace("00:00:02,400", "00:0x"), "a.srt", "line 7: cannot read the times in '00:0x --> 00:00:14,000'"),
    ],
)
def test_what_cannot_be_read_is_named(load, text, name, cause):
    with pytest.raises(SpeechappError, match=cause):
        load(text, name)


def test_the_language_of_subtitles_is_told_from_their_text(load):
    german = said("Wir treffen uns morgen vor dem alten Rathaus und gehen dann zusammen zum Bahnhof.")
    assert load(Transcript((german, said(german.text, start=9))).format("srt")).language == "de"
