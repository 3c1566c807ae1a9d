"""`transcribe --replace`"""

from pathlib import Path

from speechapp.jobs.batch import transcription
from speechapp.jobs.batch.checkpoints import CheckpointFile
from tests.batch.commands import contents, put
from tests.files.media import HELLO

JOB = ("transcribe", "in", "-o", "out", "-f", "json,txt", "--replace", "names.csv", "--clean")


def test_outputs_follow_the_table_and_nothing_replaced_ever_lies_beside_them(run, model, monkeypatch):
    def left_in_the_folder(*saved):
        save(*saved)
        seen.append(b"".join(contents("out", hidden=True).values()).lower())

    seen, save = [], CheckpointFile.save
    monkeypatch.setattr(CheckpointFile, "save", left_in_the_folder)
    monkeypatch.setattr(transcription, "CHECKPOINT_SECONDS", 0)
    put("in/a.flac")
    for new in ("day", "evening"):
        Path("names.csv").write_text(f"from,to\nMORNING,{new}\n")
        assert run(*JOB).exit_code == 0
        assert Path("out/a.txt").read_text().startswith(f"Good {new}")
    assert (run(*JOB).stderr, model.loads) == ("1 already done.\n", 0)
    assert len(seen) > 2 and b"morning" not in b"".join([*seen, *contents("out", hidden=True).values()]).lower()


def test_a_bad_table_stops_the_job_before_any_work(run, model):
    put("in/a.flac")
    Path("names.csv").write_text("Ann,P1\nBob\n")
    result = run(*JOB)
    assert result.exit_code and "names.csv: line 2" in result.stderr and result.stderr.count("\n") == 1
    assert not Path("out").exists()


def test_python_takes_a_dict(base_recognizer):
    transcript = base_recognizer.transcribe(HELLO, clean=True, replacements={"good morning": "hi"})
    assert transcript.text.startswith("Hi")


def test_an_earlier_output_that_keeps_a_name_is_pointed_out(run):
    put("in/a.flac")
    Path("names.csv").write_text("morning,day\n")
    run(*JOB[:4], "-f", "txt,srt")
    assert [line.split(": ")[1] for line in run(*JOB).stderr.splitlines()[:-1]] == [str(Path("out/a.srt"))]
    run(*JOB, "-f", "srt")
    assert run(*JOB).stderr == "1 already done.\n"
