import shutil

from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.recognition.options import DecodingOptions
from tests.live.driving import finish, saved_texts, wait_until
from tests.live.scripted import speak

ROWS = (("Ann, Lee", 'Say "hi"\nnow'),)


def test_the_table_is_kept_for_a_recovery_and_goes_with_the_audio(begin, engine, talker, data, tmp_path, monkeypatch):
    run = begin(talker, decoding=DecodingOptions(replacements=ROWS))
    talker.say(speak("good morning"))
    wait_until(lambda: engine.opened and saved_texts())
    shutil.copytree(data, tmp_path / "killed")
    finish(run)
    monkeypatch.setenv("SPEECHAPP_DATA", str(tmp_path / "killed"))
    list(finish_killed_runs(engine))
    assert [options.replacements for options in engine.opened] == [ROWS, ROWS]
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"Ann" in path.read_bytes()] == []
