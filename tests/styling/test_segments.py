import pickle
from unittest import mock

import pytest

from tests.styling.speaking import TURN, calls, finals, samples, say, segmenter_with, segments

STORY = (
    "the train was late again 0.7 we waited on the platform for twenty five minutes 0.3 and then 1.5 "
    "we took a taxi 0.8 did you get home before midnight 0.6 i hope that you did"
)
RAMBLE = "and then the big brown dog of the man in the house by the side of the road with "


def test_a_complete_sentence_closes_in_a_short_pause(punctuator):
    [(segment, when)] = finals(punctuator, say("thank you all for coming to the meeting today"), silence=3)
    assert segment.text == "Thank you all for coming to the meeting today."
    assert when - segment.end == pytest.approx(0.5)


def test_an_unfinished_sentence_waits_for_a_long_pause(punctuator):
    [(segment, when)] = finals(punctuator, say("i would like to talk about the"), silence=3)
    assert segment.text == "I would like to talk about the"
    assert when - segment.end == pytest.approx(1.2)


def test_a_sentence_goes_on_after_a_long_hesitation(punctuator):
    texts = [
        segment.text for segment in segments(punctuator, say("i would like to talk about the 10 budget for next year"))
    ]
    assert texts == ["I would like to talk about the", "budget for next year."]


def test_a_sentence_closes_once_the_next_has_begun(punctuator):
    [(segment, _)] = finals(punctuator, say("we finished the work last week 0.42 what do you want to do"))
    assert segment.text == "We finished the work last week."


def test_verbatim_closes_only_in_long_pauses():
    closed = finals(None, say("that is all 0.9 thank you 1.3 good night"), silence=3)
    assert [(s.text, round(when - s.end, 1)) for s, when in closed] == [
        ("that is all thank you", 1.2),
        ("good night", 1.2),
    ]


def test_a_long_pause_within_one_window_closes_a_segment():
    words = say("before the 2 pause")
    assert [segment.text for segment in segmenter_with(None).advance(words, words[-1].end, TURN)] == ["before the"]


@pytest.mark.parametrize("styled", [False, True])
def test_speech_with_no_pause_closes_every_15_seconds_but_not_in_a_number(punctuator, styled):
    words = say((RAMBLE + "two hundred and five ") * 12)
    closed = finals(punctuator if styled else None, words)
    assert closed[-1][1] > words[-1].end / samples(1) - 20
    assert all(round(segment.end - segment.start, 3) <= 15 and when - segment.start <= 20 for segment, when in closed)
    assert all(s.text.count("two") == s.text.count("five") and "200" not in s.text for s, _ in closed)


def test_flush_gives_the_rest_once_and_the_stream_goes_on(punctuator):
    segmenter, words = segmenter_with(punctuator), say("that is all for today 5 see you tomorrow")
    assert segmenter.flush(TURN) == segmenter.advance(words[:5], words[4].end, TURN) == []
    assert [segment.text for segment in segmenter.flush(TURN)] == ["That is all for today."]
    assert segmenter.flush(TURN) == segmenter.advance(words[5:], words[-1].end, TURN) == []
    assert [segment.text for segment in segmenter.flush(TURN)] == ["See you tomorrow."]


def test_a_preview_shows_all_that_is_open_with_no_closing_mark(punctuator):
    segmenter, words = segmenter_with(punctuator), say("i think we will go to london on monday")
    assert segmenter.preview([], TURN) is None
    segmenter.advance(words[:6], words[5].end, TURN)
    assert segmenter.preview(words[6:], TURN).text == "I think we will go to London on Monday"


def test_previews_and_resuming_change_no_final(punctuator):
    words, resumed, state = say(STORY), [], pickle.dumps(segmenter_with(punctuator).state)
    for call in calls(words):
        segmenter = segmenter_with(punctuator)
        segmenter.state = pickle.loads(state)
        segmenter.preview(call[0][:2], TURN)
        resumed += segmenter.advance(*call, TURN)
        state = pickle.dumps(segmenter.state)
    assert resumed + segmenter.flush(TURN) == segments(punctuator, words)


def test_the_state_does_not_grow():
    segmenter, sizes = segmenter_with(None), []
    for call in calls(say(RAMBLE * 200)):
        segmenter.advance(*call, TURN)
        sizes.append(len(pickle.dumps(segmenter.state)))
    assert max(sizes) < 1.2 * max(sizes[:30])


def test_the_ticks_of_a_pause_run_no_network(punctuator):
    watched = mock.Mock(wraps=punctuator, lookahead=punctuator.lookahead)
    finals(watched, say("i would like to talk about the"), silence=60)
    assert watched.punctuate.call_count == 2  # as the short pause is reached, and the long one
