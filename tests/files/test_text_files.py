"""Users' text: read as it was saved, and shown as text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechapp import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.text_files import read_text
from speechapp.times import clock


@pytest.mark.parametrize("text", ["Søren", "José\nZoë\n", "Déjà vu à côté\n", "It’s “fine” – €20 a day…", "naïve", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_each_unicode_encoding_and_line_end_gives_the_same_text(text, encoding, tmp_path):
    for line_end in ("\n", "\r\n", "\r", "\r\r\n"):
        (tmp_path / "a.txt").write_bytes(text.replace("\n", line_end).encode(encoding))
        assert read_text(tmp_path / "a.txt") == text


@given(text=st.text("ab Søé£—’\x1b\x07\u200b♪½Жж😀5\n", max_size=12))
def test_utf8_is_never_taken_for_anything_else(text, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(text.encode())
    assert read_text(path) == text


LEGACY = [
    ("cp1250", "Zażółć gęślą jaźń. Wczoraj poszliśmy całą rodziną na długi spacer wzdłuż rzeki."),
    ("cp1250", "Příliš žluťoučký kůň. Včera jsme šli s dětmi na dlouhou procházku podél řeky."),
    ("cp1250", "Last night we heard a symphony by Dvořák, and then we all went home for the night."),
    ("cp1251", "Вчера мы всей семьёй долго гуляли вдоль реки и вернулись домой поздно."),
    ("cp1252", "Hier, nous sommes allés à la forêt, où les élèves ont déjeuné près de la rivière."),
    ("cp1252", "José\nZoë\n"),
    ("cp1253", "Χθες περπατήσαμε όλοι μαζί δίπλα στο ποτάμι και γυρίσαμε αργά στο σπίτι."),
    ("cp1254", "Dün bütün aile ırmağın kıyısında uzun bir yürüyüşe çıktık ve eve geç döndük."),
    ("shift_jis", "昨日は家族みんなで川沿いを散歩して、夜遅くに家に帰りました。"),
    ("gbk", "昨天我们全家沿着河边散步，很晚才回到家里。"),
]


@pytest.mark.parametrize(("encoding", "text"), LEGACY, ids=[encoding for encoding, _ in LEGACY])
def test_a_legacy_encoding_is_read_right_or_named_among_the_candidates(encoding, text, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt", encoding=encoding) == text
    try:
        assert read_text(tmp_path / "a.txt") == text
    except SpeechappError as error:
        assert encoding in ("cp1250", "cp1252") and "rivière" not in text
        named = re.findall(r"([\w-]+) \(", str(error))
        assert text in [text.encode(encoding).decode(name) for name in named] and "--encoding" in str(error)


def test_the_named_encoding_does_not_spoil_another_input_that_is_unicode(tmp_path):
    (tmp_path / "a.txt").write_text("Łódź", "utf-8")
    assert read_text(tmp_path / "a.txt", encoding="cp1250") == "Łódź"


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (b"RIFF\0\0\0\0WAVE", None, "not text"),
        ("Déjà vu à côté\n".encode() + "café au lait".encode("cp1252"), None, "line 2 is not UTF-8"),
        (b"caf\xe9 au lait", "utf-8", "not utf-8 text"),
        (b"text", "klingon", "not an encoding"),
        (b"text", "base64", "not an encoding"),
    ],
)
def test_what_would_be_misread_is_refused(content, encoding, cause, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(SpeechappError, match=cause):
        read_text(tmp_path / "a.txt", encoding=encoding)


def test_a_terminal_gets_nothing_that_it_would_obey():
    text = "a\x1b[2J\x07\x9b\r\u202e\tb\nÖ\u00a0👩\u200d💻"
    assert printable(text) == "a [2J     b Ö\u00a0👩\u200d💻"
    assert printable(text, lines=True) == "a [2J    \tb\nÖ\u00a0👩\u200d💻"
    assert printable("a\x1b\n", escaped=True) == r"a\x1b\n"


def test_clocks():
    assert [clock(425.9), clock(4025), clock(425, hours=True)] == ["07:05", "1:07:05", "0:07:05"]
    assert [clock(59.96, tenths=True), clock(3723.44, tenths=True)] == ["1:00.0", "1:02:03.4"]
