"""Subtitles and transcripts as other programs save them."""

import json

import pytest
import srt
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Transcript
from speechapp.formats.cue_parser import parse_cues
from speechapp.formats.readers import read_transcript
from speechapp.times import timestamp

YOUTUBE = """\
WEBVTT
Kind: captions
Language: en

00:00:00.500 --> 00:00:02.490 align:start position:0%
\x20
good<00:00:01.200><c> morning</c>

00:00:02.490 --> 00:00:02.500 align:start position:0%
good morning
\x20

00:00:02.500 --> 00:00:03.990 align:start position:0%
good morning
no

00:00:03.990 --> 00:00:04.000 align:start position:0%
no
\x20

00:00:04.000 --> 00:00:05.000 align:start position:0%
no
no

00:00:05.000 --> 00:00:07.000 align:start position:0%
no
thank<00:00:05.600><c> you</c><00:00:06.100><c> all</c>

00:00:07.000 --> 00:00:07.400 align:start position:0%
<c.colorCCCCCC>thank you all
 </c>
"""


@pytest.fixture
def load(tmp_path):
    def read(text, name="a.vtt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Transcript.load(tmp_path / name)

    return read


def cues(transcript):
    return [(each.subtitle.start, each.subtitle.end, each.text) for each in transcript.segments]


def starts(transcript):
    return [(word.word.strip(), word.start) for word in transcript.words]


def test_youtubes_automatic_captions_give_each_word_once_at_its_own_time(load):
    transcript = load(YOUTUBE)
    said = [("good", 0.5), ("morning", 1.2), ("no", 2.5), ("no", 4), ("thank", 5), ("you", 5.6), ("all", 6.1)]
    assert starts(transcript) == starts(load(transcript.format("vtt"))) == said
    assert [cue.content for cue in srt.parse(transcript.format("srt"))] == ["good morning", "no", "no", "thank you all"]


@pytest.mark.parametrize(
    ("texts", "read"),
    [
        (["a", "a\nb", "a\nb\nc", "b\nc\nd", "d\ne"], "a b c d e"),
        (["No.", "No.", "No.", "No."], "No. No. No. No."),
        (["Go.\nNow.", "Now.\nReally?"], "Go. Now. Now. Really?"),
    ],
    ids=["rolling", "said again", "one repeat"],
)
def test_repeated_lines_go_only_where_the_captions_roll(load, texts, read):
    saved = "".join(f"00:00:0{at},000 --> 00:00:0{at + 1},000\n{text}\n\n" for at, text in enumerate(texts))
    assert load(saved, "a.srt").text == read


@pytest.mark.parametrize(
    ("timings", "times"),
    [
        (["0:0:3.5 --> 0:0:12.40"], [(3.5, 12.4)]),
        (["0:0:0.0 --> 0:0:3.50", "0:0:3.120 --> 0:0:12.40"], [(0, 3.05), (3.12, 12.04)]),
        (["0:0:0.0 --> 0:0:3.5", "0:0:3.40 --> 0:0:12.40"], [(0, 3.005), (3.04, 12.04)]),
        (["0:0:5.100 --> 0:0:6.0", "0:0:1.0 --> 0:0:5.300"], [(1, 5.1), (5.1, 6)]),
        (["00:00:01 --> 00:00:03", "00:04 --> 00:05"], [(1, 3), (4, 5)]),
        (["100:00:00.000 --> 100:00:01.5"], [(360_000, 360_001.5)]),
        (["-00:00:01,500 --> 00:00:02,000"], [(0, 2)]),
        (["00:00:01:250 -> 00:00:02.1234567"], [(1.25, 2.123)]),
    ],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_times_are_read_as_they_were_meant(load, header, timings, times):
    transcript = load(header + "".join(f"{timing}\nHello.\n\n" for timing in timings))
    assert [cue[:2] for cue in cues(transcript)] == times


@pytest.mark.parametrize("between", ["\n", "", "\n\ufeff"])
def test_joined_hls_segments_are_one_file(load, between):
    header = "WEBVTT\nX-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:900000\n\n"
    one, two = "00:01.000 --> 00:07.000\nOne.\n", "00:08.000 --> 00:09.000\nTwo.\n"
    transcript = load(f"{header}{one}{between}{header}{one}\n{two}")
    assert cues(transcript) == [(1, 7, "One."), (8, 9, "Two.")]
    assert transcript.format("vtt").count("WEBVTT") == 1


@pytest.mark.parametrize(
    "text",
    [
        "From 00:00:05,000 to 00:00:06,000",
        "00:00:05,000 --> 00:00:06,000",
        "Open\n10:30 --> 11:45",
        "1984",
        "NOTE this",
    ],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\r\n"])
def test_text_that_looks_like_something_else_is_text(load, text, header, line_end):
    saved = f"{header}1\n00:00:01.000 --> 00:00:02.000\n{text}\n\n2\n00:00:03.000 --> 00:00:04.000\n{text}\n"
    transcript = load(saved.replace("\n", line_end))
    assert cues(transcript) == [(1, 2, " ".join(text.split())), (3, 4, " ".join(text.split()))]


@pytest.mark.parametrize("identifier", ["NOTE 1", "NOTES", "STYLE"])
def test_an_identifier_may_begin_like_a_note(load, identifier):
    saved = f"WEBVTT\n\n{identifier}\n00:00:01.000 --> 00:00:02.000\nHello.\n\n"
    assert (load(saved).text, load(saved).format("vtt")) == ("Hello.", saved)


def test_text_before_the_first_cue_is_named(tmp_path):
    (tmp_path / "a.srt").write_text("My film\n\n1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    warnings = []
    assert read_transcript(tmp_path / "a.srt", warnings.append).text == "Hello."
    assert warnings == ["line 1 is in no cue, and is left out: 'My film'"]


LINES = st.lists(st.from_regex(r"[a-zé0-9:,<&-]([a-z0-9:,> -]{0,12}[a-z0-9])?", fullmatch=True), min_size=1, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    written=st.lists(st.tuples(st.integers(0, 10**9), st.integers(0, 9999), LINES), max_size=4),
    is_vtt=st.booleans(),
    numbered=st.booleans(),
    between=st.sampled_from(["\n\n", "\n\n\n", "\n \n"]),
)
def test_the_parser_gives_back_any_cues(written, is_vtt, numbered, between):
    mark = "." if is_vtt else ","
    blocks = [
        "\n".join(
            [*[str(number)] * numbered, f"{timestamp(start, mark)} --> {timestamp(start + length, mark)}", *lines]
        )
        for number, (start, length, lines) in enumerate(written, start=1)
    ]
    parsed = parse_cues(between.join(["WEBVTT"] * is_vtt + blocks), pytest.fail)
    assert [(cue.start, cue.end - cue.start, cue.lines) for cue in parsed.cues] == written


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["", " ", "WEBVTT", "NOTE", "2", "word", "00:01.000 --> 00:02.000", "0:1:2 --> 0:3"])))
def test_the_parser_takes_any_lines_and_loses_no_word(lines):
    warnings = []
    parsed = parse_cues("\n".join(line.replace("word", f"word{at}.") for at, line in enumerate(lines)), warnings.append)
    kept = repr((parsed, warnings))
    assert lines.count("WEBVTT") > 1 or all(f"word{at}." in kept for at, line in enumerate(lines) if line == "word")


def test_a_number_that_whisperx_left_untimed_lies_between_its_neighbours(load):
    words = [
        {"word": "2"},
        {"word": "in", "start": 1.0, "end": 1.2, "score": 0.5},
        {"word": "1984"},
        {"word": "cost", "start": 2.0, "end": 2.5, "score": 0.9},
        {"word": "$5."},
    ]
    segment = {"start": 0.5, "end": 3.0, "text": " 2 in 1984 cost $5.", "words": words, "speaker": "SPEAKER_00"}
    transcript = load(json.dumps({"segments": [segment], "word_segments": words, "language": "en"}), "a.json")
    assert transcript.format("txt") == "SPEAKER_00: 2 in 1984 cost $5.\n"
    assert [(word.start, word.end) for word in transcript.words] == [(0.5, 1), (1, 1.2), (1.2, 2), (2, 2.5), (2.5, 3)]
    assert transcript.words[1].probability == 0.5


def whisper_cpp(text, tokens=()):
    timed = [{"text": each, "offsets": {"from": start, "to": start + 100}, "p": 0.9} for each, start in tokens]
    entry = {"offsets": {"from": 1000, "to": 3000}, "text": text, **({"tokens": timed} if timed else {})}
    return json.dumps({"systeminfo": "", "result": {"language": "de"}, "transcription": [entry]}, ensure_ascii=False)


def test_whisper_cpps_json_is_read_with_its_tokens_times_if_it_has_them(load):
    plain = load(whisper_cpp(" Guten Morgen."), "a.json")
    assert (plain.language, starts(plain)) == ("de", [("Guten", 1), ("Morgen.", 2)])
    tokens = [("[_BEG_]", 0), (" Gu", 1100), ("ten", 1200), (" Morgen", 1700), (".", 1900), ("[_TT_150]", 3000)]
    assert starts(load(whisper_cpp(" Guten Morgen.", tokens), "a.json")) == [("Guten", 1.1), ("Morgen.", 1.7)]


def test_whisper_cpps_tokens_may_be_parts_of_a_character(load):
    saved = whisper_cpp("你好", [("X", 1000), ("Y", 1200), ("好", 1400)]).encode()
    assert load(saved.replace(b"X", b"\xe4\xbd").replace(b"Y", b"\xa0"), "a.json").text == "你好"


def test_whispers_slips_in_times_and_scores_are_read(tmp_path):
    words = [{"word": "Oui", "start": 0.5, "end": 0.4, "score": None}, {"word": "non", "score": float("nan")}]
    segments = [{"start": 0, "end": 2, "text": " Oui non", "words": words}, {"start": 3, "end": 2.9, "text": " Si."}]
    (tmp_path / "a.json").write_text(json.dumps({"language": "French", "segments": segments}))
    read = read_transcript(tmp_path / "a.json")
    assert read.language == "fr"
    assert [(w.start, w.end, w.probability) for w in read.words] == [(0.5, 0.5, 1), (0.5, 2, 1), (3, 3, 1)]
