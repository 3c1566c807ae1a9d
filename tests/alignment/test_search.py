"""The matching alone, on made-up recognition in which every word's true time is known."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechapp import SpeechappError, Transcript
from speechapp.recognition.alignment.aligner import aligned_transcript
from speechapp.recognition.alignment.anchors import common_subsequence
from speechapp.recognition.alignment.script import load_script
from speechapp.transcript import Note
from tests.alignment.made_up import align, babble, guessed, missing, recognised, starts, true_starts
from tests.formats.speech import said


def test_words_get_the_times_of_those_heard_and_keep_their_spelling():
    alignment = align("A “little” coffee — $5?", "__ a little coffee five dollars")
    assert [(word.word, word.start, word.end) for word in alignment.transcript.words] == [
        (" A", 0.18, 0.24),
        (" “little”", 0.3, 0.66),
        (" coffee —", 0.72, 1.08),
        (" $5?", 1.14, 1.86),
    ]


def test_a_misheard_name_keeps_its_place_and_is_unsure():
    heard = "we met shivawn at the station"
    alignment = align("We met Siobhan at the station.", heard)
    assert starts(alignment) == true_starts(heard)
    assert [word.probability < 0.5 for word in alignment.transcript.words] == [False, False, True, False, False, False]


def test_a_sentence_that_was_not_said_is_reported_from_its_first_word_to_its_last():
    heard = "the work is done the windows are late"
    alignment = align("The work is done.\nThe roof fell in on Monday.\nThe windows are late.", heard)
    assert missing(alignment) == ["The roof fell in on Monday."]
    assert (alignment.unheard[0].where, alignment.unheard[0].after) == ("line 2", alignment.transcript.segments[0].end)
    assert starts(alignment) == true_starts(heard)


@pytest.mark.parametrize(("unsaid", "unwritten"), [(0, 30), (30, 0), (30, 30), (400, 0), (0, 2500), (400, 400)])
@pytest.mark.parametrize("before", [0, 20, 40])
def test_text_and_audio_meet_again_after_parting(before, unsaid, unwritten):
    shared = babble(40, seed=0).split()
    head, tail, extra_text = shared[:before], shared[before:], babble(unsaid, seed=1)
    heard = [*head, *babble(unwritten, seed=2).split(), *tail]
    alignment = align("\n".join([" ".join(head), extra_text, " ".join(tail)]), " ".join(heard))
    assert (guessed if unwritten else missing)(alignment) == ([extra_text] if unsaid else [])
    truth, found = true_starts(" ".join(heard)), starts(alignment)
    assert (
        found[:before] + found[before + (unsaid if unwritten else 0) :] == truth[:before] + truth[before + unwritten :]
    )
    assert found == sorted(found)


def test_a_passage_that_is_repeated_is_matched_in_order():
    verse = babble(25, seed=3)
    misheard = verse.replace("e", "i")
    heard = " ".join([misheard] * 5 + [verse] * 5)
    assert starts(align(" ".join([verse] * 10), heard)) == true_starts(heard)


@pytest.mark.parametrize("heard", ["", "_" * 500, babble(50, seed=4)], ids=["nothing", "silence", "other words"])
def test_nothing_is_found_in_audio_without_the_text(heard):
    text = "Nobody ever said any of these words."
    alignment = align(text, heard)
    assert alignment.transcript.segments == ()


def test_a_short_text_is_not_found_a_word_at_a_time_across_long_audio():
    heard = " ".join(f"{word} {babble(40, seed=at)}" for at, word in enumerate(["you", "will", "hear", "more"]))
    assert align("You will hear more.", heard).transcript.segments == ()


def test_a_transcripts_notes_are_kept():
    noted = Transcript((said("We met at the station."),), notes=(Note(0.5, "Which?"),))
    assert align(noted, "we met at the station").transcript.notes == noted.notes


def test_segments_close_at_sentences_and_pauses_and_after_fifteen_seconds():
    long = babble(100, seed=5)
    segments = align(f"Yes sir. We can wait {long}", f"yes sir we can {'_' * 30} wait {long}").transcript.segments
    assert [segment.text for segment in segments[:2]] == ["Yes sir.", "We can"]
    assert all(segment.end - segment.start <= 15 for segment in segments)


@pytest.mark.parametrize(
    ("language", "text", "heard", "firsts"),
    [
        ("en", "It cost twenty five dollars, any way.", "it cost $25 anyway", "it cost $25"),
        (
            "fr",
            "L’été 1984 fut très chaud.",
            "l'été mille neuf cent quatre vingt quatre fut tres chaud",
            "l' mille fut",
        ),
        ("de", "Es waren 21 Fußball-Fans da.", "es waren einundzwanzig fussball fans da", "es waren ein fuss da"),
        ("ru", "Ещё 5 минут, пожалуйста.", "еще пять минут пожалуйста", "еще пять минут пож"),
    ],
)
def test_numbers_and_spellings_are_matched_in_each_language(language, text, heard, firsts):
    alignment = align(text, heard, language=language)
    assert (alignment.transcript.text, alignment.transcript.language, alignment.unheard) == (text, language, ())
    expected = [heard.index(first) for first in firsts.split()]
    assert starts(alignment)[: len(expected)] == expected


def test_a_script_with_no_spaces_is_timed_by_its_characters():
    heard = "今日は|いい|天気|ですね|____|散歩に|行き|ましょう"
    transcript = align("今日は「いい天気」ですね。\n散歩に行きましょう。", heard, language="ja").transcript
    assert [segment.text for segment in transcript.segments] == ["今日は「いい天気」ですね。", "散歩に行きましょう。"]
    assert transcript.segments[1].start == pytest.approx(0.06 * heard.index("散"))


def test_one_shared_phrase_does_not_make_another_text_match():
    script = load_script(f"{babble(60, seed=6)} thank you very much indeed {babble(60, seed=7)}")
    with pytest.raises(SpeechappError, match="none of this text was found"):
        aligned_transcript(script, recognised(f"{babble(50, seed=8)} thank you very much indeed"), 60)


def test_many_small_omissions_are_counted_in_one_line():
    words = babble(200, seed=9).split()
    heard = " ".join(word for index, word in enumerate(words) if index % 20 != 10)
    warnings = aligned_transcript(load_script(" ".join(words)), recognised(heard), 80).warnings
    assert len(warnings) == 6 and warnings[-1].startswith("5 more, one or two at a time")


@given(st.lists(st.integers(0, 3), max_size=14), st.lists(st.integers(0, 3), max_size=14))
def test_the_common_subsequence_is_a_longest_one(a, b):
    @cache
    def longest(i, j):
        if i == len(a) or j == len(b):
            return 0
        return 1 + longest(i + 1, j + 1) if a[i] == b[j] else max(longest(i + 1, j), longest(i, j + 1))

    pairs = list(common_subsequence(np.array(a), np.array(b)))
    assert len(pairs) == longest(0, 0)
    assert all(a[i] == b[j] for i, j in pairs)
    assert (np.diff(np.reshape(pairs, (-1, 2)), axis=0) > 0).all()
