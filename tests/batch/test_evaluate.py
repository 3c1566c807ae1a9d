import json
from pathlib import Path

import pytest

from speechapp import SpeechappError
from speechapp.jobs.manifest import read_manifest
from speechapp.jobs.scoring import score, wer_by_language
from tests.batch.commands import put
from tests.files.media import HELLO, words_of

CLEAN = 'audio\tseconds\ttext\na.flac\t2\tIt\'s "fine" now\nb c.flac\t3\t\n'


def test_errors_are_counted_over_all_texts_after_normalising():
    references = ["MISTER SMITH PAID TWENTY DOLLARS", "THE CAT SAT ON THE MAT"]
    assert score(references, ["Mr. Smith paid $20.", "the hat sat on mat now"]) == {"wer": 30.0, "words": 10}


def test_ok_is_okay_and_uhm_is_a_filler():
    assert score(["OKAY UHM WE CAN START"], ["OK, we can start."]) == {"wer": 0, "words": 4}


def test_other_languages_keep_the_words_that_english_rules_would_drop():
    references, hypotheses = ["Es geht um zwei.", "Всё ещё тут"], ["es geht zwei", "Все еще тут."]
    assert score(references, hypotheses, english=False)["wer"] == 14.29
    assert wer_by_language(references, hypotheses, ["de", "ru"]) == {"all": 14.29, "de": 25, "ru": 0}


def test_a_language_column_gives_a_figure_for_each(run):
    put("a.flac")
    spoken = " ".join(words_of(HELLO))
    Path("set.csv").write_text(f"audio;language;text\na.flac;en;{spoken}\na.flac;de;{spoken} um um\n", "utf-16")
    figures = json.loads(run("evaluate", "set.csv", "--json").stdout)
    assert (figures["wer"], figures["languages"]) == (14.29, {"all": 14.29, "de": 25, "en": 0})


def test_styling_is_scored_on_the_words_that_match():
    figures = score(["Well, Ann came. Did Bob? Yes, soon."], ["Well; ann came, did Rob. Yes, soon!"])
    # Capitals: 2 of 4 found, none wrong. Commas: 2 of 2, one wrong. Ends: 1 of 2, none wrong.
    assert figures == {"wer": 14.29, "words": 7, "capital_f1": 66.7, "comma_f1": 80.0, "end_f1": 66.7}


def test_words_for_recordings_without_speech_are_invented():
    assert score(["", ""], ["woof woof", ""]) == {"invented_words": 2}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n\t\t\n"),
        CLEAN.replace("'", "’").replace('"fine"', "“fine”"),
        CLEAN.replace('It\'s "fine" now', '"It\'s ""fine"" now"'),
        "My test set\n" + CLEAN.replace("audio", "Audio "),
        'audio,seconds,text\r\na.flac,2,"It\'s ""fine""\nnow"\r\nb c.flac,3,\r\n,,\r\n',
        'sep=;\n"audio";"seconds";"text"\n"a.flac";2;"It\'s ""fine"" now"\nb c.flac;3;""',
        CLEAN.replace("audio", "path").replace("text", "sentence"),
    ],
    ids=[
        "mark and CRLF",
        "blank lines",
        "curly quotes",
        "quoted by a spreadsheet",
        "typed by hand",
        "comma",
        "semicolon",
        "CV",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "set.tsv").write_bytes(saved.encode())
    assert read_manifest(tmp_path / "set.tsv") == [
        {"audio": str(tmp_path / "a.flac"), "seconds": "2", "text": 'It\'s "fine" now'},
        {"audio": str(tmp_path / "b c.flac"), "seconds": "3", "text": ""},
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("audio text\na.flac hi\n", "parted by tabs"),
        ("audio,text\na.flac,Well, yes\n", "line 2 has more columns than the header; put quotes"),
        ('audio,text\n\na.flac,"Well\nb.flac,yes\n', "line 3 has a stray quote"),
        ("audio\ttext\n", "no recordings"),
        (CLEAN + "a\t1\tb\tc", "line 4"),
        (CLEAN + "c.flac\t1\n", "line 4 has no text column"),
    ],
)
def test_a_manifest_that_cannot_be_read_gets_its_cause(saved, cause, tmp_path):
    (tmp_path / "set.tsv").write_text(saved)
    with pytest.raises(SpeechappError, match=cause):
        read_manifest(tmp_path / "set.tsv")


def test_evaluate_scores_a_manifest(run):
    put("set/a.flac")
    spoken = " ".join(words_of(HELLO)).upper()
    Path("set/list.tsv").write_text(f"audio\ttext\na.flac\t{spoken}\na.flac\t{spoken} EXTRA\n")
    count = 2 * len(words_of(HELLO)) + 1
    assert json.loads(run("evaluate", "set/list.tsv", "--json").stdout) == {
        "wer": round(100 / count, 2),
        "words": count,
    }
    assert run("evaluate", "set/list.tsv").stdout.startswith("Word error rate")


def test_a_missing_recording_gives_no_figure_and_loads_no_model(run, model):
    put("a.flac")
    Path("set.tsv").write_text(CLEAN)
    result = run("evaluate", "set.tsv")
    assert (result.exit_code, result.stdout, model.loads) == (1, "", 0)
    assert result.stderr == "speechapp: b c.flac: no such file or directory\n"


def test_a_manifest_with_no_text_at_all_needs_no_trailing_tabs(tmp_path):
    (tmp_path / "set.tsv").write_text("audio\ttext\na.flac\nb.flac\t\n")
    assert [row["text"] for row in read_manifest(tmp_path / "set.tsv")] == ["", ""]


def test_a_quote_that_opens_a_cell_between_tabs_is_text(tmp_path):
    (tmp_path / "set.tsv").write_text('audio\ttext\na.flac\t"Well\nb.flac\tyes," he said\n')
    assert [row["text"] for row in read_manifest(tmp_path / "set.tsv")] == ['"Well', 'yes," he said']


def test_common_voice_keeps_its_recordings_in_clips(tmp_path):
    put(tmp_path / "clips/a.mp3")
    (tmp_path / "test.tsv").write_text("client_id\tpath\tsentence\n7\ta.mp3\tHello.\n")
    assert read_manifest(tmp_path / "test.tsv")[0]["audio"] == str(tmp_path / "clips/a.mp3")
