"""What alignment keeps of a user's text: its words, turns, paragraphs, asides and cues."""

import itertools

import pytest
import srt
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp.recognition.alignment.script import load_script
from tests.alignment.made_up import align, guessed, missing, starts, true_starts

HEARD = "the work is done the windows are late"
PAUSE = "_" * 50  # 3 s


def cues(alignment):
    parsed = srt.parse(alignment.transcript.format("srt"))
    return [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in parsed]


def as_srt(*timed):
    return "".join(f"00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n" for start, end, text in timed)


def assert_in_order(alignment):
    times = [time for word in alignment.transcript.words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_turns_paragraphs_and_asides_are_kept():
    text = "D: The work is done. [laughter]\n\n[door slams]\n\nP: (sighs) The windows\nare late.\n"
    alignment = align(text, HEARD)
    assert alignment.transcript.format("txt") == text.replace("windows\n", "windows ")
    assert [segment.speaker for segment in alignment.transcript.segments] == ["D", None, "P"]
    assert alignment.unheard == ()
    assert_in_order(alignment)


def test_the_texts_paragraphs_hold_whatever_the_pauses():
    text = "The work is done. The windows are late.\n\nWe can wait.\n"
    assert align(text, f"the work is done {PAUSE} the windows are late we can wait").transcript.format("txt") == text


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("D: Hello\nP: Hi\nthere\nD: Well", ["D", "P", "D"]),
        (
            "An interview\n\nDr. Ann Lee: Hello.\n\nAnd more.\n\nSpeaker 2:\nHi.",
            [None, *["Dr. Ann Lee"] * 2, "Speaker 2"],
        ),
        ("agent: hello\ncaller: hi\nagent: well\ncaller: yes", ["agent", "caller"] * 2),
        ("Søren: Hello.", ["Søren"]),
        ("We leave on\nMonday: the rest follow.\nHe said this: no.", [None]),
        ("Step 1: Open it.\n\nStep 2: Close it.", [None, None]),
        ("At 10:30 we met.\n\nSee https://example.org now.", [None, None]),
    ],
)
def test_a_name_and_a_colon_open_a_turn_but_prose_does_not(text, speakers):
    assert [block.speaker for block in load_script(text).blocks] == speakers


@pytest.mark.parametrize(
    ("text", "unheard"),
    [
        ("The work is done. On your territory, guys. The windows are late.", "On your territory, guys."),
        (
            "The work is done, as everybody here probably knows. The windows are late.",
            "as everybody here probably knows.",
        ),
        (
            "A: The work is done.\nB: Nobody could possibly have known.\nA: The windows are late.",
            "Nobody could possibly have known.",
        ),
    ],
    ids=["a short sentence", "part of a sentence", "a whole turn"],
)
def test_words_with_no_room_borrow_time_from_their_neighbours(text, unheard):
    alignment = align(text, HEARD)
    assert (guessed(alignment), missing(alignment)) == ([unheard], [])
    doubtful = [word for word in alignment.transcript.words if word.probability < 0.1]
    assert "".join(word.word for word in doubtful) == f" {unheard}"
    assert all(word.end - word.start >= 0.02 for word in doubtful)
    assert_in_order(alignment)


def test_a_sentence_that_cannot_be_made_out_gets_the_speech_at_its_place():
    heard = f"the work is done {PAUSE} xq zzv jjkq xxz qv zxq {PAUSE} the windows are late"
    alignment = align("The work is done. A man in a hat ran in. The windows are late.", heard)
    assert guessed(alignment) == ["A man in a hat ran in."]
    assert heard.index("xq") == starts(alignment)[4] and starts(alignment)[10] < heard.index("zxq") + 3


def test_a_long_sentence_with_no_speech_is_left_out_of_a_turn_but_its_aside_is_not():
    alignment = align("A: The work is done. Nobody could possibly have known. [cough]\nB: The windows are late.", HEARD)
    assert missing(alignment) == ["Nobody could possibly have known."]
    assert alignment.transcript.text == "The work is done. [cough] The windows are late."


def test_each_line_is_a_cue_however_long_or_unheard():
    long = "we can wait for them until the very end of the month. if they are not here by then we shall call again."
    lines = ["The work", "is done. The windows", "Nobody could possibly have known.", "are late.", long]
    timed = cues(align("\n".join(lines), f"{HEARD} {PAUSE} {long.replace('.', '')}", keep_lines=True))
    assert [" ".join(text.split()) for _, _, text in timed] == lines
    assert all(len(line) <= 42 for line in timed[-1][2].split("\n"))
    assert all(one[0] < one[1] <= other[0] for one, other in itertools.pairwise(timed))


def test_cues_keep_their_text_and_one_with_no_speech_moves_with_its_neighbours():
    texts = ["<i>The work</i>\nis done.", "♪ [music] ♪", "JOHN: The windows are late."]
    heard = f"the work is done {PAUSE} the windows are late"
    alignment = align(as_srt((10, 11, texts[0]), (11.5, 13.5, texts[1]), (14.04, 15.5, texts[2])), heard)
    assert [text for _, _, text in cues(alignment)] == texts
    assert [time for cue in cues(alignment) for time in cue[:2]] == pytest.approx([0, 1, 1.5, 3.5, 4.04, 5.5], abs=0.02)
    assert alignment.unheard == ()


def test_a_transcript_is_aligned_with_its_speakers():
    first = align("Ann: The work is done.\nBob: The windows are late.", HEARD).transcript
    again = align(first.format("json"), f"{PAUSE} {HEARD}")
    assert (again.transcript.format("txt"), starts(again)) == (first.format("txt"), true_starts(HEARD, offset=51))


PIECES = ["the work", "is done.", "the windows", "are late", "purple", "[laughter]", "—", "♪", "\n", "\n\n"]


@settings(max_examples=60)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=10), pause=st.sampled_from(["", PAUSE]))
def test_with_kept_lines_no_text_is_ever_lost_and_no_cue_overlaps(pieces, pause):
    text = " ".join([*pieces[:5], "the work is done the windows are late", *pieces[5:]])
    alignment = align(text, f"{pause}{HEARD}{pause}", keep_lines=True)
    timed = cues(alignment)
    assert [cue[2].split() for cue in timed] == [line.split() for line in text.split("\n") if line.strip()]
    assert all(one[0] < one[1] <= other[0] for one, other in itertools.pairwise(timed))
    assert_in_order(alignment)
