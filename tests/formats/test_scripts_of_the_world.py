"""Cues in scripts that have no spaces, or run from right to left."""

from dataclasses import replace

import pytest
import srt

from speechapp import Segment, Transcript, Word
from speechapp.formats.retiming import with_text
from tests.formats.speech import said

JAPANESE = "今日は天気がいいので、駅の近くの公園まで散歩に行きました。「ちょっと待って」と彼女は言いました。"
CHINESE = "今天天气很好，我们一起去公园散步吧。下午三点以后，我还要去图书馆把上个星期借的书还了。"
KOREAN = "오늘은 날씨가 좋아서 친구와 함께 집 근처에 있는 공원까지 산책을 갔습니다."


def unspaced(text, size, start=0.0, pace=0.15):
    """As Whisper gives it: in pieces that need not be words."""
    spans = [(at, min(at + size, len(text))) for at in range(0, len(text), size)]
    return Segment(tuple(Word(text[a:b], start + a * pace, start + b * pace, 0.9) for a, b in spans))


def cues(*segments, language="en", **layout):
    return list(srt.parse(Transcript(segments, language).format("srt", **layout)))


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(("text", "width"), [(JAPANESE, 13), (CHINESE, 16), (KOREAN, 16)], ids=["ja", "zh", "ko"])
def test_lines_suit_the_script_and_no_space_is_added(text, width, size):
    lines = [line for cue in cues(unspaced(text, size)) for line in cue.content.split("\n")]
    assert (" " if text == KOREAN else "").join(lines) == text
    assert all(len(line) <= width and line[0] not in "、。，」っ" and line[-1] != "「" for line in lines)


def test_cues_and_lines_break_at_the_scripts_own_marks():
    assert cues(unspaced(CHINESE, 2))[0].content == "今天天气很好，\n我们一起去公园散步吧。"


@pytest.mark.parametrize(("text", "cps"), [(JAPANESE[:11], 7), (CHINESE[:18], 9), (KOREAN[:15], 12)])
def test_a_cue_stays_until_it_can_be_read_at_the_scripts_speed(text, cps):
    (cue,) = cues(unspaced(text, 2, pace=0.03))
    assert (cue.end - cue.start).total_seconds() == pytest.approx(len(text) / cps, abs=0.01)


def test_each_part_of_a_mixed_file_has_its_own_limits():
    english = "Good morning and welcome to the show."
    first, *rest = cues(said(english), unspaced(JAPANESE, 2, start=2.2))
    assert first.content == english and all(len(line) <= 13 for cue in rest for line in cue.content.split("\n"))


def test_chinese_subtitles_are_read_and_corrected_without_spaces(tmp_path):
    saved = "1\n00:00:01,000 --> 00:00:04,000\n<i>今天天气很好，</i>\n我们去散步吧。\n\n"
    saved += "2\n00:00:05,000 --> 00:00:06,000\n好。\n\n"
    (tmp_path / "a.srt").write_text(saved, "utf-8")
    transcript = Transcript.load(tmp_path / "a.srt")
    assert (transcript.language, transcript.text) == ("zh", "今天天气很好，我们去散步吧。好。")
    assert transcript.format("srt") == saved
    corrected = with_text(transcript.segments, 0, "明天天气很好，我们去跑步吧。")
    assert corrected.words[-1] == transcript.segments[0].words[-1]
    edited = replace(transcript, segments=(corrected, transcript.segments[1]))
    assert edited.format("srt") == saved.replace("今", "明").replace("散", "跑")


def test_arabic_breaks_at_its_comma_and_keeps_its_direction_after_a_latin_name():
    top, rest = "ذهبنا إلى السوق في الصباح،", "ثم عدنا إلى البيت قبل أن يبدأ المطر"
    assert [cue.content for cue in cues(said(f"{top} {rest}"), language="ar")] == [f"{top}\n{rest}"]
    assert cues(said(top, speaker="Speaker 1"), language="ar")[0].content == f"\u200fSpeaker 1: {top}"
