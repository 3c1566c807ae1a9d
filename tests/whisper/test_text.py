"""From Whisper's tokens to words, in any script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.whisper.chinese import in_one_script
from speechapp.recognition.whisper.search import loop_period
from speechapp.recognition.whisper.vocabulary import Vocabulary
from speechapp.text.words import HeardWord

BYTES = Vocabulary([bytes([byte]) for byte in range(256)])


def written(*pieces):
    words = Vocabulary([piece.encode() for piece in pieces]).words(range(len(pieces)))
    return [(" " * word.spaced + word.text, word.mark) for word in words]


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (" It|'s| 3|.|5|%|,| no|?", [(" It's", ""), (" 3.5%", ","), (" no", "?")]),
        (' -| He| said| "|no|."', [(" He", ""), (" said", ""), (' "no', '."')]),
        (" ¿|Qué|?| Oui| !", [(" ¿Qué", "?"), (" Oui", " !")]),
        ("私|は|「|コ|ー|ヒー|」|。| はい", [("私", ""), ("は", ""), ("「コー", ""), ("ヒー」", "。"), ("はい", "")]),
        ("用|i|Phone|的", [("用", ""), ("iPhone", ""), ("的", "")]),
        (" كيف| حال|ك|؟", [(" كيف", ""), (" حالك", "؟")]),
        (" ใ|น|ก|าร| ที|่", [(" ใน", ""), ("การ", ""), (" ที่", "")]),
        ("...| |♪", []),
    ],
)
def test_tokens_join_into_words_and_marks(pieces, words):
    assert written(*pieces.split("|")) == words


@given(text=st.text("aé語😀กั。 ", max_size=12), start=st.integers(0, 3), stop=st.integers(0, 40))
def test_a_character_that_is_cut_in_two_is_never_written(text, start, stop):
    for word in BYTES.words(text.encode()[start:stop]):
        assert word.text
        assert set(word.text + word.mark) <= set(text)


def test_a_character_of_several_tokens_is_one_word():
    assert [(word.text, word.first, word.stop) for word in BYTES.words("語学".encode())] == [("語", 0, 3), ("学", 3, 6)]


@pytest.mark.parametrize(("language", "text"), [("zh", "后来头发很干，对吗？"), ("zh-TW", "後來頭髮很乾，對嗎？")])
def test_chinese_keeps_to_one_script_and_its_own_marks(language, text):
    mixed = [("後來", ""), ("头", ""), ("发", ""), ("很干", ","), ("對吗", "?")]
    words = [HeardWord(text, 0, 1, (1.0,), mark=mark) for text, mark in mixed]
    converted = in_one_script(words, DecodingOptions(language=language).traditional)
    assert "".join(word.text + word.mark for word in converted).replace("幹", "乾") == text


def test_a_loop_is_more_than_a_few_repeats():
    phrase = [1, 2, 3, 4, 5, 6, 7]
    assert [loop_period([9, *tokens]) for tokens in (phrase * 5, phrase * 6, [1] * 10, [1] * 40)] == [None, 7, None, 1]
