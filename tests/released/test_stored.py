"""What the release stored opens whole, for good."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from speechapp.cli.main import speechapp
from tests.batch.commands import BASE, SPEECHAPP, contents, wait_for
from tests.clips import RECORDINGS
from tests.files.media import HELLO

STORED = Path(__file__).with_name("stored")
GREETING = "Good morning, how are you all?"
EVERY_OPTION = (
    "-f txt,srt --model base --hints hints.txt --verbatim --greedy --no-gate --track 1 --start 0.1 --end 1:00 "
    "--split-channels --max-line-width 20 --max-lines 1 --keep-extension"
)


@pytest.fixture(autouse=True)
def copy_of_stored(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "recordings").mkdir()
    for name in ("hello.flac", "numbers.flac"):
        shutil.copy(RECORDINGS / name, tmp_path / "recordings")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("speechapp.jobs.model_options.ModelOptions.load", lambda *_: pytest.fail("a model was loaded"))


def run(line):
    return CliRunner().invoke(speechapp, line.split(), catch_exceptions=False)


def records(lines):
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize("defaults", ["", "--model large --threads 2 --precision int8 --start 0"])
def test_a_finished_batch_is_still_finished(defaults):
    result = run(f"transcribe recordings -o batch -f all {defaults}")
    assert (result.exit_code, result.stderr) == (0, "2 already done.\n")
    assert contents("batch") == contents(STORED / "batch")


def test_so_is_one_with_every_option_set():
    Path("hints.txt").write_text("Ann Rivera\n")
    result = run(f"transcribe recordings/hello.flac -o batch_with_options {EVERY_OPTION}")
    assert (result.exit_code, result.stderr) == (0, "1 already done.\n")


def test_its_missing_outputs_are_written_again_from_its_checkpoints():
    for path in Path("batch").glob("numbers.*"):
        path.unlink()
    assert run("transcribe recordings -o batch -f all").exit_code == 0
    assert contents("batch") == contents(STORED / "batch")


def test_its_edited_output_is_kept_when_the_options_change():
    result = run("transcribe recordings/hello.flac -o batch --verbatim")
    assert result.exit_code == 1 and "has been edited" in result.stderr
    assert Path("batch/hello.txt").read_text() == "Good morning, Ann, how are you all?\n"


@pytest.mark.parametrize("name", ["txt", "srt", "vtt", "tsv", "json"])
def test_a_json_transcript_converts_to_the_same_bytes(name):
    assert run(f"convert batch/numbers.json -f {name}").stdout_bytes == Path(f"batch/numbers.{name}").read_bytes()


def test_a_saved_run_has_its_words_its_gap_and_its_audio(monkeypatch):
    monkeypatch.setenv("SPEECHAPP_DATA", str(Path("saved_run").absolute()))
    (path,) = Path("saved_run/runs").glob("*.jsonl")
    assert path.stem in run("history").stdout
    shown = run("history show --times")
    assert shown.stdout == f"00:00  {GREETING}\n00:02  [1.5 s not captured (overflow)]\n00:02  {GREETING}\n"
    assert f"{path.stem}.flac" in shown.stderr
    saved = [record["words"] for record in records(path.read_text()) if record["type"] == "final"]
    assert [segment["words"] for segment in json.loads(run("history show -f json").stdout)["segments"]] == saved


@pytest.mark.usefixtures("base_recognizer")
def test_the_next_start_finishes_a_killed_run(monkeypatch):
    monkeypatch.setenv("SPEECHAPP_DATA", str(Path("killed_run").absolute()))
    (path,) = Path("killed_run/runs").glob("*.jsonl")
    before = path.read_text()
    assert "[unfinished]" in run("history").stdout
    command = [*SPEECHAPP, "live", "--stdin", "--plain", *BASE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as live:
        live.stdin.write(bytes(32_000))
        live.stdin.flush()
        wait_for(lambda: not path.with_suffix(".waiting").exists())
    assert path.read_text().startswith(before)
    found, end = records(path.read_text().removeprefix(before))
    assert found["text"] == GREETING and found["start"] == pytest.approx(2.65, abs=0.06)
    assert end == {"type": "end", "seconds": pytest.approx(4.28)}


@pytest.mark.usefixtures("base_recognizer")
def test_events_keep_their_fields():
    replay = subprocess.run([*SPEECHAPP, "replay", HELLO, "--jsonl", *BASE], capture_output=True, check=True)
    then = {record["type"]: record for record in records(Path("events.jsonl").read_text())}
    now = records(replay.stdout)
    assert now[0].items() >= then["ready"].items() and now[-1]["text"] == then["final"]["text"]
    for record in now[1:]:
        was = then[record["type"]]
        assert all(type(record[field]) is type(value) for field, value in was.items())
        assert all(word.keys() >= was["words"][0].keys() for word in record["words"])
