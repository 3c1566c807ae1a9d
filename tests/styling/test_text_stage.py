"""Sentences, languages, fillers, numbers and hints, for a model that writes its own marks. No network runs."""

import re
from dataclasses import replace

import pytest

from speechapp.languages.codes import CODES, EUROPEAN, checked_language
from speechapp.languages.identification import identify, main_language
from speechapp.languages.rules import rules_of
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Segmenter
from speechapp.text.hints import HintMatcher
from speechapp.text.words import HeardWord

LETTER = 1000  # samples
ENGLISH_FIRST = "We talked about it all day."


def heard(script):
    """A `_` is a pause of 1.5 s, and `$4.30=four_thirty` lasts as long as what was said."""
    words, now = [], 0
    for item in script.split():
        item, _, said = item.partition("=")
        text = item.rstrip(".,?!。？、؟।")
        length = 24_000 if item == "_" else LETTER * (len(said or text) + 1)
        if item != "_":
            words.append(HeardWord(text, now, now + length, (1.0,) * len(text), mark=item[len(text) :]))
        now += length
    return words


def segments_of(words, languages=EUROPEAN, **options):
    segmenter = Segmenter(DecodingOptions(**options), languages, None)
    return segmenter.advance(words, words[-1].end, None) + segmenter.flush(None)


def written(script, hints=(), **options):
    words = HintMatcher(hints).apply(heard(script))
    return " | ".join(segment.text for segment in segments_of(words, hints=hints, **options))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("Um, so I think that it was the, uh, red one.", "So I think that it was the red one."),
        ("Well, um, I think so, uh. Um. Uh, it is.", "Well, I think so. | It is."),
        ("Um, no.", "No."),
        ("Uh-huh. The ER was um full.", "Uh-huh. | The ER was full."),
        ("That is all. Um, _ so we left.", "That is all. | So we left."),
        ("I had some um paracetamol, um, ibuprofen.", "I had some paracetamol, ibuprofen."),
        ("Äh, wir kommen um acht nach Hause.", "Wir kommen um acht nach Hause."),
    ],
)
def test_fillers_go_and_the_text_is_mended(script, expected):
    assert written(script) == expected


@pytest.mark.parametrize("before", ["", ENGLISH_FIRST])
@pytest.mark.parametrize(
    "text",
    [
        "Er kommt um acht.",
        "Er kommt um 8.",
        "Um acht.",
        "I think that she said, er kommt um acht.",
        "Wir treffen uns um drei Uhr am Bahnhof.",
        "Um carro parou na rua e eu tenho um.",
        "Er is een probleem.",
        "Ten pies jest bardzo duży i wesoły.",
    ],
)
def test_english_rules_leave_other_languages_alone(before, text):
    assert written(f"{before} {text}").endswith(text)


@pytest.mark.parametrize("languages", [CODES, ["en"]])
def test_german_in_bare_letters_keeps_every_word(languages):
    assert [segment.text for segment in segments_of(heard("er kommt um acht"), languages)] == ["er kommt um acht"]


def test_the_language_that_was_asked_for_decides_what_a_filler_is():
    assert written("Um, no.", language="pt") == "Um, no."


@pytest.mark.parametrize(
    "text",
    [
        "Am 3. Mai.",
        "Wir sehen uns am 3. Mai in Berlin. | Es waren nur 3. | Die anderen fehlten.",
        f"{ENGLISH_FIRST} | Wir sehen uns am 3. Mai in Berlin.",
        "Er kommt um 8. | Wir warten auf ihn.",
        "Das ist z. B. Herr Dr. Müller.",
        "M. Dupont est arrivé. | Bonjour, Mme. Martin.",
        "Ask Dr. Smith at 3 p.m. today. | Thanks.",
        "I counted 3. | Anna counted 4.",
        "We took plan B. | Then J. R. Smith left at 3 p.m. | So did I. | Anna stayed.",
    ],
)
def test_an_abbreviation_or_an_ordinal_ends_no_sentence(text):
    assert written(text.replace("|", "")) == text


def test_after_a_final_full_stop_the_next_word_has_a_capital():
    assert written("We left. _ and came back.") == "We left. | And came back."


def test_the_word_before_a_seam_gets_the_mark_that_it_has_with_what_follows():
    *first, following, last = heard("It is moulded and. produced here.")
    [segment] = segments_of([*first, replace(following, mark_before=""), last])
    assert segment.text == "It is moulded and produced here."


@pytest.mark.parametrize(
    ("language", "script", "spaced", "expected"),
    [
        ("ja", "今日は、 晴れ です。 元気？ はい", False, ["今日は、晴れです。", "元気？", "はい"]),
        ("ar", "كيف حالك؟ أنا بخير.", True, ["كيف حالك؟", "أنا بخير."]),
        ("hi", "मैं ठीक हूँ। आप कैसे हैं?", True, ["मैं ठीक हूँ।", "आप कैसे हैं?"]),
    ],
)
def test_a_script_has_its_own_marks_and_spacing(language, script, spaced, expected):
    words = [replace(word, language=language, spaced=spaced) for word in heard(script)]
    assert [(each.text, each.language) for each in segments_of(words, CODES)] == [(text, language) for text in expected]
    plain = [re.sub("[.?。？、؟।]", "", text) for text in expected]
    assert [segment.text for segment in segments_of(words, CODES, verbatim=True)] == plain


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("Twenty-one of them left at three thirty-five.", "21 of them left at three thirty-five."),
        ("My number is five five five one two three four.", "My number is 5551234."),
        ("It is four one five, five five five, oh one three two.", "It is 415, 555, 0132."),
        ("We live in nine oh two one oh.", "We live in 90210."),
        ("Oh, seven double nine triple two.", "Oh, 799222."),
        ("The PIN is one-two-three-four.", "The PIN is 1234."),
        ("Count one two three four five six.", "Count one two three four five six."),
        ("Rooms two, five, seven, eight, nine.", "Rooms two, five, seven, eight, nine."),
        ("It is three point one four one five nine.", "It is 3.14159."),
        ("On a scale of one to ten.", "On a scale of 1 to 10."),
        ("On a scale of one to 10, it is seven out of ten.", "On a scale of 1 to 10, it is 7 out of 10."),
        ("It is between five and twenty percent.", "It is between 5 and 20%."),
        ("Add ten to one of them, or two to three.", "Add 10 to one of them, or two to three."),
        ("It was twenty to thirty thousand.", "It was twenty to thirty thousand."),
        ("It was two or three hundred.", "It was two or three hundred."),
        ("All in all the coffee was $4.30=four_thirty", "All in all the coffee was $4.30"),
        ("Lunch was $9 and coffee was $4.30=four_thirty", "Lunch was $9 and coffee was 4.30"),
        ("It was twelve dollars fifty", "It was 12 dollars 50"),
        ("Lunch was $9 and coffee was $4.30=four_dollars_thirty", "Lunch was $9 and coffee was $4.30"),
    ],
)
def test_numbers_keep_their_value(script, expected):
    assert written(script) == expected


@pytest.mark.parametrize(
    ("script", "language", "expected"),
    [
        ("Um, it cost $12 in 1984, well-known.", None, "um it cost twelve dollars in nineteen eighty four well known"),
        ("They raised $2 million.", None, "they raised two million dollars"),
        ("It is €2.5 billion, up 12%.", None, "it is two point five billion euros up twelve percent"),
        ("It is $5-10 million.", None, "it is five to ten million dollars"),
        ("It fell 10-15% to -5.", None, "it fell ten to fifteen percent to minus five"),
        ("Ages 5-10 get .5 at 1:05.", None, "ages five to ten get point five at one oh five"),
        ("It is $5k, or 50-50.", None, "it is five thousand dollars or fifty fifty"),
        ("We close at 4.30.", None, "we close at four thirty"),
        ("It is 5551234567.", None, "it is five five five one two three four five six seven"),
        ("It is 415-555-0132.", None, "it is four one five five five five zero one three two"),
        ("We live in 90210.", None, "we live in nine zero two one zero"),
        ("My PIN is 1984.", None, "my pin is one nine eight four"),
        ("We have 20000 or 12,500.", None, "we have twenty thousand or twelve thousand five hundred"),
        ("Es sind 21 Kinder in der Klasse.", None, "es sind einundzwanzig kinder in der klasse"),
        ("Es sind 3,5% am 3. Mai.", "de", "es sind 3,5% am 3 mai"),
        ("Er wohnt in 10115 Berlin.", "de", "er wohnt in eins null eins eins fünf berlin"),
        ("Il y a 20 000 habitants.", "fr", "il y a 20 000 habitants"),
        ("Hemm 21.", "mt", "hemm 21"),
    ],
)
def test_verbatim_has_the_words_in_the_order_said(script, language, expected):
    assert written(script, language=language, verbatim=True) == expected


@pytest.mark.parametrize("reply", ["Okay.", "Yeah, sure.", "Mhm.", "No.", "Right, okay."])
def test_a_short_reply_has_the_language_around_it(reply):
    assert [segment.language for segment in segments_of(heard(reply))] == [None]
    assert identify(reply) == main_language(segments_of(heard(reply))) == "en"
    german = segments_of(heard(f"{reply} Wir treffen uns morgen am Bahnhof. {reply}"))
    assert [segment.language for segment in german] == [None, "de", "de"]


def test_a_strange_word_does_not_change_the_language():
    assert [each.language for each in segments_of(heard(f"{ENGLISH_FIRST} Uh, Lysinopro. Mm-hmm mm-hmm."))] == [
        "en"
    ] * 3


@pytest.mark.parametrize("chosen", [None, "en"])
def test_each_sentence_has_its_true_language(chosen):
    text = "Hello and thank you. Buenos días, hoy vamos a hablar de la ciudad. Доброе утро, как вы?"
    segments = segments_of(heard(text), language=chosen)
    assert [segment.language for segment in segments] == ["en", "es", "ru"]
    assert main_language(segments, chosen) == "es"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "en"),
        ("Die Frau hat den Schlüssel.", "de"),
        ("Was hat Peter Meier?", "de"),
        ("Guten Morgen, wie geht es?", "de"),
        ("Доброе утро, как вы?", "ru"),
    ],
)
def test_the_language_of_a_text(text, code):
    assert identify(text) == code
    assert identify(text, ["en"]) == "en"


def test_every_code_has_rules_if_only_empty_ones():
    assert [checked_language(code) for code in ("JA", "zh-CN", "nb_NO", None)] == ["ja", "zh", "no", None]
    assert {code for code in CODES if rules_of(code).openers} == set(EUROPEAN)


@pytest.mark.parametrize(
    ("script", "hints", "expected"),
    [
        ("I will open the windows in the office.", ("Will", "Office", "Windows", "IT"), None),
        ("Ask Will if it runs on Windows.", ("Will", "Windows", "IT"), None),
        ("La rosa es una flor muy bonita.", ("Rosa",), None),
        ("I will ask will smith about numba.", ("Will", "Will Smith", "Numba"), "I will ask Will Smith about Numba."),
        ("We like power point and gpt 4.", ("PowerPoint", "GPT-4"), "We like PowerPoint and GPT-4."),
        ("It is Zoe's, at acme inc.", ("Zoë", "Acme Inc."), "It is Zoë's, at Acme Inc."),
    ],
)
def test_a_hint_is_written_as_given_but_leaves_ordinary_words_alone(script, hints, expected):
    assert written(script, hints) == (expected or script)


def test_a_hint_does_not_steer_to_another_form_of_an_ordinary_word():
    words = HintMatcher(["Windows", "Kubernetes"]).apply(
        heard("a window on Kubernetis"), lambda match: match.stop - match.first == 1
    )
    assert [word.text for word in words] == ["a", "window", "on", "Kubernetes"]


def test_a_clean_read_is_only_for_those_who_ask():
    assert written("It is is in the, um, the car.") == "It is is in the the car."
    assert written("It is is in the, um, the car.", clean=True) == "It is in the car."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("I met Mary. _ Johnson left.", "I met P1 left."),
        ("I met Mary, um, _ _ Johnson.", "I met P1."),
        ("I met Mary. _ She left.", "I met Mary. | She left."),
    ],
)
def test_a_stream_waits_for_the_rest_of_a_name_to_replace(script, expected):
    segmenter, finals = Segmenter(DecodingOptions(replacements=(("Mary Johnson", "P1"),)), EUROPEAN, None), []
    for word in heard(script):
        finals += segmenter.advance([], word.start, None) + segmenter.advance([word], word.end, None)
    assert " | ".join(segment.text for segment in finals + segmenter.flush(None)) == expected
