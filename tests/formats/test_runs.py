import typing

from speechapp.formats import runs
from speechapp.transcript import Note, Segment, Word

SEGMENT = Segment((Word(" Hello.", 1.0, 1.5, 0.5),), "Ann")
RECORDS = [
    SEGMENT,
    runs.Gap(2.0, "device", 1.5, "Them"),
    runs.Scratch(3.0, 4.0, 1.0, "Ann"),
    runs.Edit(0, 1, (SEGMENT,)),
    runs.Rename("Ann", "Bo"),
    runs.Speaker("Ann", 1),
    Note(1.0, "why?"),
    runs.Notes((Note(1.0),)),
    runs.Title("Budget"),
    runs.Language("de"),
    runs.End(5.0),
]


def test_every_kind_of_record_reads_back_as_it_was_written():
    assert set(map(type, RECORDS)) == set(typing.get_args(runs.Record))
    lines = [runs.to_line(runs.record_fields(record)).encode() for record in RECORDS]
    assert list(runs.read_lines(lines, "run")) == RECORDS
