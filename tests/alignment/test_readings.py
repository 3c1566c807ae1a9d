import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechapp import SpeechappError
from speechapp.recognition.alignment.script import MAX_CHARACTERS, load_script
from speechapp.text.readings import MAX_READINGS, readings


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("1984,", "nineteen eighty four"),
        ("1984", "one thousand nine hundred and eighty four"),
        ("205", "two hundred and five"),
        ("205", "two oh five"),
        ("100", "a hundred"),
        ("1,200,000", "one million two hundred thousand"),
        ("3.5%", "three point five percent"),
        ("-4°", "minus four degrees"),
        ("$12.50", "twelve dollars and fifty cents"),
        ("£1", "one pound"),
        ("23rd", "twenty third"),
        ("1980s", "nineteen eighties"),
        ("3:30", "three thirty"),
        ("9:00", "nine o'clock"),
        ("10-20", "ten to twenty"),
        ("½", "a half"),
        ("R&D", "r and d"),
        ("COVID-19", "covid nineteen"),
        ("ann@example.org", "ann at example dot org"),
        ("Mr.", "mister"),
        ("VIII", "the eighth"),
        ("“Don’t!”", "don't"),
        ("café", "cafe"),
        ("cafe\u0301s", "cafes"),
        ("of\u00adfice", "office"),
        ("Straße", "strasse"),
    ],
)
def test_a_written_word_has_its_spoken_form(written, spoken):
    assert spoken in readings(written)


@given(st.text(max_size=40) | st.text("0123456789.,:/$%-sth'", max_size=40))
def test_any_word_has_a_few_readings_in_plain_letters(written):
    spoken = readings(written)
    assert len(spoken) <= MAX_READINGS
    assert all(reading and set(reading) <= set("abcdefghijklmnopqrstuvwxyz' ") for reading in spoken)


@given(st.text(max_size=80) | st.text("ab1 \n\t—(.#", max_size=80))
def test_splitting_loses_no_character(text):
    text += " word —"
    assert "".join(word.token for word in load_script(text).words).split() == text.split()


def test_sentences_end_at_their_marks_and_at_blank_lines_but_not_at_titles_or_wrapped_lines():
    words = load_script('Title\n\nDr. J. Smith, e.g. here,\nsaid "no." Why ? So did I. Then').words
    assert [word.written for word in words if word.ends_sentence] == ["Title", '"no."', "Why ?", "I.", "Then"]


def test_a_file_saved_by_windows_gives_the_same_words(tmp_path):
    text = "One two.\n\nThree\nfour.\n"
    (tmp_path / "windows.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_script(tmp_path / "windows.txt").words == load_script(text).words


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no words"), ("*** --\n", "no words"), ("a\n" + "x" * 301, "line 2"), ("a " * MAX_CHARACTERS, "limit")],
    ids=["empty", "marks", "long word", "long text"],
)
def test_a_text_that_cannot_be_aligned_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "script.txt").write_text(text)
    with pytest.raises(SpeechappError, match=rf"script\.txt.*{cause}"):
        load_script(tmp_path / "script.txt")


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("2½", "two and a half"),
        ("1¾%", "one and three quarters percent"),
        ("5⅛", "five and an eighth"),
        ("⅔", "two thirds"),
        ("10²", "ten squared"),
        ("10⁶", "ten six"),
    ],
)
def test_a_fraction_or_a_raised_digit_is_no_part_of_the_number_before_it(written, spoken):
    assert readings(written)[0] == spoken
