from dataclasses import replace

import pytest

from speechapp import Segment, SpeechappError, Word
from speechapp.text.replacement_tables import MAX_ROWS, checked_replacements, read_replacements
from speechapp.text.replacements import NearMiss, Replacements
from speechapp.transcript import Subtitle

ROWS = {
    "Ann": "P1",
    "Ann Lee": "P2",
    "Lee Harvey Smith": "P3",
    "P1": "chained",
    "Don": "P4",
    "Zoë": "P5",
    "Dr.": "Doctor",
    "gonna": "going to",
    "cube control": "kubectl",
    "C++": "C plus plus",
    ".NET": "dotnet",
    "you know": "",
    "my sign off": "Best wishes,\nJ. Doe",
    "田中": "某",
    "राम": "क",
    "5": "five",
    "555-0132": "PHONE",
    "김철수": "P6",
}


def segments_of(text):
    """A `|` ends a segment, and a name before a colon is its speaker."""
    start = 0
    for part in text.split("|"):
        speaker, _, said = part.rpartition(":")
        words = tuple(Word(f" {word}", start + i, start + i + 0.9, 1) for i, word in enumerate(said.split()))
        start += len(words)
        yield Segment(words, speaker.strip() or None)


def replaced(text):
    segments = Replacements(ROWS.items()).apply(segments_of(text))
    return " | ".join((f"{each.speaker}: " if each.speaker else "") + each.text for each in segments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann's annual plan, by ANN and “ann”.", "P1's annual plan, by P1 and “P1”."),
        ("Ask Ann Lee, or Ann/Don.", "Ask P2, or P1/P4."),
        ("Ann Lee Harvey Smith came.", "P1 P3 came."),
        ("I met Ann | Lee today.", "I met P2 | today."),
        ("I met Ann. | Lee.", "I met P2."),
        ("A: I met Ann | B: Mm. | A: Lee today.", "A: I met P2 | B: Mm. | A: today."),
        ("Ann Lee: Don, don't.", "P2: P4, don't."),
        ("It is a cube. Control it.", "It is a cube. Control it."),
        ("Gonna ask Dr. Zoe\u0308 if I'm gonna.", "Going to ask Doctor P5 if I'm going to."),
        ("Use cube-control, C++, C, .NET or a net.", "Use kubectl, C plus plus, C, dotnet or a net."),
        ("It is, you know, late, you know. | You know.", "It is, late."),
        ("Thanks. My sign off.", "Thanks. Best wishes,\nJ. Doe."),
        ("私は田中です。 राम रामायण", "私は某です。 क रामायण"),
        ("Mail annlee@x.org, AnnLeeMD, #DonZoë or don92.", "Mail P2@x.org, P2MD, #P4P5 or P492."),
        ("McDon, annleeward and cubecontrol.", "McDon, annleeward and cubecontrol."),
        ("I met Ann, um, Lee, you um know.", "I met P2, you um know."),
        ("You know, it is late.", "It is late."),
        ("김철수는 왔다", "P6는 왔다"),
        ("Call 555 0132 or 5550132.", "Call PHONE or PHONE."),
        ("Take 5, not 3.5 or 55.", "Take five, not 3.5 or 55."),
    ],
)
def test_whole_words_are_replaced_in_any_case(text, expected):
    assert replaced(text) == expected


def test_a_word_that_was_timed_in_pieces_is_matched_whole():
    pieces = ["私は", "Z", "o", "ë", "と", "Ann", "ual"]
    words = tuple(Word(piece, at, at + 1, 1) for at, piece in enumerate(pieces))
    [segment] = Replacements(ROWS.items()).apply([Segment(words)])
    assert segment.words == (words[0], Word("P5", 1, 4, 1), *words[4:])


def test_new_words_have_the_time_of_the_old():
    [segment] = Replacements([("b c", "x y z w")]).apply(segments_of("a b c d"))
    assert [word.word for word in segment.words] == [" a", " x", " y", " z", " w", " d"]
    assert (segment.words[1].start, segment.words[4].end, segment.words[5].start) == (1, 2.9, 3)


@pytest.mark.parametrize(
    ("markup", "expected"), [("<i>Hi</i>\nAnn Lee", "<i>Hi</i>\nP2"), ("Hi <b>A</b>nn Lee", "Hi <b>P2</b>")]
)
def test_a_cues_markup_does_not_keep_the_name(markup, expected):
    table, [cue] = Replacements(ROWS.items()), segments_of("Hi Ann Lee")
    [cue] = table.apply([replace(cue, subtitle=Subtitle(0, 3, markup))])
    assert (cue.subtitle.markup, table.counts["Ann Lee"]) == (expected, 1)


def test_it_counts_matches_and_finds_near_misses():
    table = Replacements([("Mary Johnson", "P1"), ("Ann", "P2"), ("José", "P3")])
    table.apply(segments_of("Mary Johnson met Jonson, and Anne. | Any news of Johnson, Jose or mary johnson? Jonson?"))
    assert table.name("withAnn02_notes") == "withP202_notes"
    assert table.counts == {"Mary Johnson": 2, "Ann": 1, "José": 0}
    assert table.near_misses() == [
        NearMiss("Jonson", "Mary Johnson", 2),
        NearMiss("Anne", "Ann", 1),
        NearMiss("Johnson", "Mary Johnson", 1),
        NearMiss("Jose", "José", 1),
    ]


def test_a_part_of_a_name_is_a_near_miss_however_short_common_or_buried():
    table = Replacements([("Mark Li", "P1"), ("Johnson", "P2")])
    table.apply(segments_of("Mark told Li to mark it for info@johnsonandsons.org"))
    assert [miss.found for miss in table.near_misses()] == ["Mark", "Li", "johnsonandsons"]


@pytest.mark.parametrize(
    "content",
    [
        b'Zo\xc3\xab,P1\n"Lee, Ann",P2\num,',
        '\ufeffFrom,To\r\n Zoe\u0308 , P1\r\n\r\n"Lee,\u00a0Ann",P2,,\r\n,\r\num,\r\n'.encode(),
        "sep=;\nfrom;to\nZoë;P1\nLee, Ann;P2\num;\n".encode(),
        'My names,,\nTo,From,Note\nP1,Zoë,x\nP2,"Lee, Ann",y\n,um,\n'.encode(),
        "Zoë\tP1\r\nLee, Ann\tP2\r\num\t\r\n".encode("utf-16"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (tmp_path / "names.csv").write_bytes(content)
    assert read_replacements(tmp_path / "names.csv") == (("Zoë", "P1"), ("Lee, Ann", "P2"), ("um", ""))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Ann,P1\nBob\n", "line 2: a row needs two cells"),
        ("Ann,P1\nLee, Ann,P2\n", "line 2: a row needs two cells"),
        ('Ann,"P1\nBob,P2\n', "line 2"),
        ("Ann,P1\nANN,P2\n", "disagree"),
        ("Ann,P1\n...,P2\n", "no word"),
        ("Ann,\x1b[2J\n", "control character"),
        ("".join(f"{i},x\n" for i in range(MAX_ROWS + 1)), "limit"),
    ],
    ids=range(7),
)
def test_a_table_in_doubt_is_refused(tmp_path, text, cause):
    (tmp_path / "names.csv").write_text(text)
    with pytest.raises(SpeechappError, match=rf"names\.csv: .*{cause}"):
        read_replacements(tmp_path / "names.csv")


@pytest.mark.parametrize("table", ["names.csv", ["ab"], [("a", 1)]])
def test_python_callers_give_pairs(table):
    with pytest.raises(SpeechappError, match="pairs"):
        checked_replacements(table)
