import csv
import json

import pytest

from speechapp import SpeechappError, Transcript
from speechapp.formats.layout import Layout
from speechapp.formats.text_files import read_text
from speechapp.formats.writers import render_text
from tests.formats.speech import said


def written(name, *segments):
    return render_text(Transcript(segments), name, Layout())


def test_a_long_pause_starts_a_paragraph():
    text = written("txt", said("One two."), said("Three.", start=1), said("Four.", start=5))
    assert text == "One two. Three.\n\nFour.\n"


@pytest.mark.parametrize("sentence", ["This sentence has six short words.", "this one has no mark whatever"])
def test_steady_speech_is_not_one_endless_paragraph(sentence):
    paragraphs = written("txt", *(said(sentence, start=2 * index) for index in range(200))).split("\n\n")
    assert all(300 < len(paragraph) < 1500 for paragraph in paragraphs[:-1])
    assert " ".join(paragraphs).split() == sentence.split() * 200


def test_each_turn_is_a_paragraph_with_its_speaker():
    turns = said("Hello.", speaker="Ann"), said("Hi.", 0.4, speaker="Bob"), said("Well?", 0.8, speaker="Bob")
    assert written("txt", *turns) == "Ann: Hello.\n\nBob: Hi. Well?\n"
    assert written("tsv", *turns).splitlines()[:2] == ["start\tend\ttext\tspeaker", "0\t240\tHello.\tAnn"]


def test_tabs_and_newlines_do_not_break_the_table():
    rows = list(csv.DictReader(written("tsv", said("a\tb <b>\n--> [/", start=1.5)).splitlines(), delimiter="\t"))
    assert rows == [{"start": "1500", "end": "2340", "text": "a b <b> --> [/"}]


def test_json_has_whispers_shape():
    words = [
        {"word": " Café", "start": 1.0, "end": 1.24, "probability": 0.9},
        {"word": ' "now".', "start": 1.3, "end": 1.54, "probability": 0.9},
    ]
    assert json.loads(written("json", said('Café "now".', start=1))) == {
        "version": 1,
        "text": 'Café "now".',
        "language": "en",
        "segments": [{"id": 0, "start": 1.0, "end": 1.54, "text": 'Café "now".', "words": words}],
    }


def test_no_words_give_files_that_are_empty_but_valid():
    assert [written(name) for name in ("txt", "srt", "vtt", "tsv")] == ["", "", "WEBVTT\n\n", "start\tend\ttext\n"]
    assert json.loads(written("json"))["segments"] == []


def test_a_text_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("x" * 11)
    assert read_text(tmp_path / "a.txt", limit=11)
    with pytest.raises(SpeechappError, match="limit of 10 characters"):
        read_text(tmp_path / "a.txt", limit=10)


def test_a_csv_reader_gets_one_text_cell_a_row():
    texts = ['"I will come.', 'Wait," she said.', '"No," I said.', 'A 12" pipe.', '"']
    table = written("tsv", *(said(text, start=2 * index, speaker='"Al"') for index, text in enumerate(texts)))
    rows = list(csv.DictReader(table.splitlines(keepends=True), delimiter="\t"))
    assert [(row["text"], row["speaker"]) for row in rows] == [(text, '"Al"') for text in texts]
    assert '\tWait," she said.\t' in table


@pytest.mark.parametrize("text", ["=1+1", "+44 20", "- Yes.", "@home", "\t=A1"])
def test_no_cell_is_a_formula(text):
    assert written("tsv", said(text, speaker=text)).splitlines()[1].split("\t")[2:] == [f"'{text.strip()}"] * 2
