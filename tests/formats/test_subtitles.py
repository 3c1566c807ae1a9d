"""Subtitles, as parsers that are not ours read them."""

import html
import itertools

import pytest
import srt
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, Transcript, Word
from speechapp.formats.layout import Layout
from speechapp.formats.shifting import with_cue_times
from speechapp.formats.writers import render_text
from tests.files.media import PICTURE, ffmpeg
from tests.formats.speech import said

LONG = "When the rain had stopped at last, we carried the boxes across the yard and stacked them in the old barn."
MARKUP = "a <b>bold</b> [/ move --> {\\an8} R&D\tteam"


def cues_of(*segments, **layout):
    """(start, end, text) of each cue, on which the two formats must agree."""
    transcript, layout = Transcript(segments), Layout(**layout)
    cues = [
        (cue.start.total_seconds(), cue.end.total_seconds(), cue.content.replace("\u2060", ""))
        for cue in srt.parse(render_text(transcript, "srt", layout))
    ]
    captions = webvtt.from_string(render_text(transcript, "vtt", layout)).captions
    for caption, (start, end, text) in zip(captions, cues, strict=True):
        assert (seconds(caption.start), seconds(caption.end)) == (start, end)
        if caption.voice:
            assert caption.text.split() == text.removeprefix(f"{caption.voice}:").split()
        else:
            assert html.unescape(caption.text) == text
    return cues


def seconds(timestamp):
    return srt.srt_timestamp_to_timedelta(timestamp).total_seconds()


def texts_of(*segments, **layout):
    return [text for _, _, text in cues_of(*segments, **layout)]


def assert_well_formed(cues, width=42, lines=2):
    for start, end, text in cues:
        assert 0 < round(end - start, 3) <= 7
        assert len(text.split("\n")) <= lines
        assert all(len(line) <= width for line in text.split("\n"))
    assert all(other[0] - one[1] >= 2 / 23.976 for one, other in itertools.pairwise(cues))


@st.composite
def speech(draw, speaker=None):
    segments, clock = [], 0
    for _ in range(draw(st.integers(1, 5))):
        words = []
        for text in draw(st.lists(st.from_regex(r"[a-z]{1,13}[,.]?", fullmatch=True), min_size=1, max_size=25)):
            start = clock + draw(st.sampled_from([0, 0, 0, 20, 40, 400, 1400, 10_000]))
            clock = start + draw(st.sampled_from([100, 200, 300, 900]))
            words.append(Word(f" {text}", start / 1000, clock / 1000, 1.0))
        segments.append(Segment(tuple(words), speaker))
    return segments


@settings(derandomize=True, deadline=None, max_examples=60)
@given(segments=speech(), width=st.sampled_from([14, 32, 42]), lines=st.integers(1, 3))
def test_cues_keep_the_rules_for_any_speech(segments, width, lines):
    cues = cues_of(*segments, max_line_width=width, max_lines=lines)
    assert_well_formed(cues, width, lines)
    words = iter(Transcript(tuple(segments)).words)
    for (start, end, text), following in zip(cues, [cue[0] for cue in cues[1:]] + [1e9], strict=True):
        shown = list(itertools.islice(words, len(text.split())))
        assert [word.word.strip() for word in shown] == text.split()
        is_full_size = width * lines > 14
        assert start - shown[0].start > -0.301
        assert end - start >= 5 / 6 or not is_full_size
        is_cut_short = round(following - end, 3) == 0.09 or round(end - start, 3) == 7
        assert is_cut_short or (end >= shown[-1].end and round(end - start, 3) >= max(1, len(text) / 17))
        assert all(after.start - before.end < 1.5 for before, after in itertools.pairwise(shown))
    assert next(words, None) is None


@settings(derandomize=True, deadline=None, max_examples=30)
@given(left=speech("A"), right=speech("B"))
def test_speakers_who_talk_at_once_lose_no_word_and_never_overlap(left, right):
    cues = cues_of(*sorted(left + right, key=lambda segment: segment.start))
    assert_well_formed(cues)
    shown, speaker = {"A:": [], "B:": []}, None
    for _, _, text in cues:
        words = text.split()
        speaker = words.pop(0) if words[0] in shown else speaker
        assert words
        shown[speaker] += words
    assert shown == {"A:": Transcript(tuple(left)).text.split(), "B:": Transcript(tuple(right)).text.split()}


def test_brief_interruptions_are_labelled_and_do_not_flash():
    replies = [said(text, start, speaker="Bob") for text, start in (("Yes.", 1), ("Right.", 1.4), ("I see.", 3.1))]
    cues = cues_of(said(LONG, speaker="Ann"), *replies)
    assert " ".join(text[5:] for _, _, text in cues if text.startswith("Bob: ")) == "Yes. Right. I see."
    assert all(round(end - start, 3) >= 5 / 6 for start, end, _ in cues)


def test_a_new_cue_ends_before_one_that_the_user_has_timed():
    timed = with_cue_times(said("Second.", start=0.8), 0.7, 2)
    assert cues_of(said("First."), timed) == [(0, 0.61, "First."), (0.7, 2, "Second.")]


def test_a_label_is_never_alone():
    segment = said("Absolutely everybody agrees.", speaker="Channel 1")
    assert texts_of(segment, max_line_width=16, max_lines=1) == ["Channel 1: Absolutely", "everybody", "agrees."]


def test_fast_speech_gives_cues_that_can_be_read():
    cues = cues_of(said(" ".join([LONG, "Yes. No. Why?"] * 4), pace=0.12))
    assert_well_formed(cues)
    assert all(round(end - start, 3) >= 1 for start, end, _ in cues)


def test_no_cue_spans_a_long_pause_inside_a_sentence():
    sentence = Segment(said("I think that").words + said("we should go.", start=11).words)
    assert cues_of(sentence) == [(0, 1.14, "I think that"), (11, 12.14, "we should go.")]


def test_cues_break_at_sentences_and_commas_in_balanced_lines():
    assert texts_of(said("It was a very long day."), said(LONG, start=2)) == [
        "It was a very long day.",
        "When the rain had stopped at last,",
        "we carried the boxes across the yard\nand stacked them in the old barn.",
    ]


def test_cues_break_at_a_pause_where_there_is_no_mark():
    first, second = "one two three four five six seven", "eight nine ten eleven twelve thirteen fourteen fifteen"
    assert texts_of(Segment(said(first).words + said(second, start=2.8).words))[0] == first


def test_a_title_does_not_end_a_sentence():
    assert texts_of(said("Yesterday we all went to see Dr. Brown again.", pace=0.4), max_line_width=50) == [
        "Yesterday we all went to see Dr. Brown again."
    ]


def test_an_interruption_is_shown_when_it_happens():
    segments = said(LONG, speaker="Ann"), said("Really?", start=2.05, speaker="Bob")
    assert texts_of(*segments)[:2] == ["Ann: When the rain had stopped at last,", "Bob: Really?"]


@pytest.mark.parametrize("length", [43, 60, 84, 110, 300])
def test_a_word_longer_than_a_line_is_kept_within_the_layout(length):
    cues = cues_of(said(f"see {'x' * length} now"))
    assert_well_formed(cues)
    assert "".join("".join(text.split()) for _, _, text in cues) == f"see{'x' * length}now"


def test_times_past_an_hour_are_right():
    assert cues_of(said("Late.", start=36_061.5))[0][0] == 36_061.5


def test_markup_and_blank_lines_stay_text():
    assert texts_of(said(f"{MARKUP}\n\nnext"), max_line_width=60) == [" ".join([*MARKUP.split(), "next"])]


@pytest.mark.parametrize(("name", "video", "codec"), [("srt", "a.mp4", "mov_text"), ("vtt", "a.mkv", "srt")])
def test_ffmpeg_muxes_them_into_a_video_and_shows_markup_as_text(name, video, codec, tmp_path):
    transcript = Transcript((said("Café au lait."), said("a <b>bold</b> --> move", start=3)))
    (tmp_path / f"a.{name}").write_text(render_text(transcript, name, Layout()), encoding="utf-8")
    ffmpeg(*PICTURE, "-i", tmp_path / f"a.{name}", "-c:v", "mpeg4", "-c:s", codec, tmp_path / video)
    muxed = list(srt.parse(ffmpeg("-i", tmp_path / video, "-f", "srt", "-").decode()))
    assert [cue.start.total_seconds() for cue in muxed] == [0, 3]
    assert "Café au lait." in muxed[0].content
    rendered = ffmpeg("-i", tmp_path / f"a.{name}", "-c:s", "text", "-f", "srt", "-").decode()  # with styling taken off
    assert "a <b>bold</b> --> move" in rendered.replace("\u2060", "")


def test_vtt_names_a_speaker_or_a_channel_by_its_voice_tag():
    turns = said("Hello.", speaker="Ann <&> Co"), said("Hi.", start=2, speaker="Channel 2")
    cues = Transcript(turns).format("vtt").split("\n")[3::3]
    assert cues == ["<v Ann &lt;&amp;&gt; Co>Hello.", "<v Channel 2>Hi."]


@pytest.mark.parametrize(
    ("language", "top", "rest"),
    [
        ("de", "Wir warten schon lange", "auf den letzten Zug heute"),
        ("de", "Wir treffen uns am 3. Oktober", "vor dem alten Rathaus"),
        ("es", "Ayer estuvimos hablando", "con la hermana de Pedro"),
        ("fr", "Tu viens vraiment demain ?", "Je ne le savais pas encore"),
        ("ru", "Мы очень долго гуляли", "по старому городу вчера"),
    ],
)
def test_lines_break_by_the_words_of_the_transcripts_language(language, top, rest):
    (cue,) = srt.parse(Transcript((said(f"{top} {rest}", pace=0.1),), language).format("srt"))
    assert cue.content == f"{top}\n{rest}"


def test_a_language_with_no_rules_does_not_get_those_of_english():
    segments = (said("aaaaaaa bbbbbbb ccccc the ddddddd eeeeeee ffffffff"),)
    assert "the\n" in Transcript(segments, "tr").format("srt")
    assert "the\n" not in Transcript(segments, "en").format("srt")
