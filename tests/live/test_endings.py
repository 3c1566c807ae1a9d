"""However a run ends, its words are saved."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import pytest

from speechapp import SpeechappError
from speechapp.audio.sources import Dropout
from speechapp.jobs.live.interrupts import REPEAT_SECONDS, Interrupts
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.live.saved_runs import find_run, saved_runs
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Step
from tests.live.driving import ROOT, SCRIPTED, Command, as_text, finish, gaps, run_command, saved_texts, wait_until
from tests.live.scripted import ScriptedRecognizer, as_bytes, speak
from tests.live.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX signals")

MID_SENTENCE = as_bytes(speak("good morning all | the boats go under", pause=0))
ALL_OF_IT = ["good morning all", "the boats go under"]


def has_captured(data, audio):
    """Whether the end of the audio is on disk."""
    chunks = sorted(data.glob("runs/*.waiting/*"))
    with suppress(FileNotFoundError):  # it has been transcribed since, so it was not the last
        return chunks and int(chunks[-1].stem) + chunks[-1].stat().st_size // 4 == len(audio) // 2


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_in_mid_sentence_saves_and_prints_the_last_words(name, data):
    with Command("live", "--stdin") as live:
        live.send(MID_SENTENCE)
        wait_until(lambda: has_captured(data, MID_SENTENCE))
        live.process.send_signal(getattr(signal, name))
        assert live.wait() == 130
    assert "".join(live.output).splitlines() == saved_texts() == ALL_OF_IT
    assert [path.suffix for path in (data / "runs").iterdir()] == [".jsonl"]


SIGNAL_AS_CAPTURE_BEGINS = """
import runpy, signal, time
from speechapp.jobs.live.capture import Capture

def start_and_signal(capture, start=Capture.start):
    start(capture)
    while capture._backlog.written < {samples}:
        time.sleep(0.01)
    signal.raise_signal(signal.{name})

Capture.start = start_and_signal
runpy.run_module("tests.live.scripted", run_name="__main__")
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_the_moment_that_capture_begins_is_as_gentle(name):
    program = [sys.executable, "-c", SIGNAL_AS_CAPTURE_BEGINS.format(samples=len(MID_SENTENCE) // 2, name=name)]
    live = run_command("live", "--stdin", program=program, input=MID_SENTENCE)
    assert live.returncode == 130
    assert live.stdout.decode().splitlines() == saved_texts() == ALL_OF_IT


@pytest.mark.parametrize(("ending", "status"), [("q", 0), ("ctrl+c", 130), ("SIGTERM", 130), ("closed", 130)])
def test_the_screen_saves_the_last_words_and_restores_the_terminal(ending, status):
    with Terminal("live", "--stdin", pipe_input=True) as terminal:
        terminal.process.stdin.write(MID_SENTENCE)
        wait_until(lambda: terminal.has_shown("the boats go under"))
        if ending == "closed":
            terminal.close()
        elif ending == "SIGTERM":
            terminal.process.terminate()
        else:
            terminal.press("q" if ending == "q" else "\x03")
        assert terminal.wait() == status
        if ending != "closed":
            assert terminal.is_restored()
            assert terminal.has_shown("good morning all the boats go under")
    assert saved_texts() == ALL_OF_IT


def test_r_saves_the_last_words_and_opens_the_review_screen():
    with Terminal("live", "--stdin", pipe_input=True) as terminal:
        terminal.process.stdin.write(MID_SENTENCE)
        wait_until(lambda: terminal.has_shown("the boats go under"))
        terminal.press("r")
        wait_until(lambda: terminal.has_shown("Undo"))
        terminal.press("q")
        assert terminal.wait() == 0 and terminal.is_restored()
    assert saved_texts() == ALL_OF_IT


def test_a_backlog_is_shown_and_a_second_ctrl_c_leaves_it_for_the_next_start(data):
    with Command("live", "--stdin", env={"SCRIPTED_SLOWNESS": "100"}) as live:
        live.send(MID_SENTENCE)
        wait_until(lambda: has_captured(data, MID_SENTENCE))
        live.process.send_signal(signal.SIGINT)
        wait_until(lambda: live.has_said("finishing the last 3.7 s of audio"))
        time.sleep(0.1)
        live.process.send_signal(signal.SIGINT)
        assert wait_until(lambda: live.process.poll() == 130) < 2
    run_command("live", "--stdin", input=b"")
    assert saved_texts() == ALL_OF_IT


def test_a_second_ctrl_c_leaves_the_screen_at_once(data):
    with Terminal("live", "--stdin", pipe_input=True, env={"SCRIPTED_SLOWNESS": "100"}) as terminal:
        terminal.process.stdin.write(MID_SENTENCE)
        wait_until(lambda: terminal.has_shown("lag 3.7 s"))
        terminal.press("\x03")
        wait_until(lambda: terminal.has_shown("Finishing the last 3.7 s of audio"))
        terminal.press("\x03")
        assert terminal.wait() == 130
        assert terminal.is_restored() and terminal.has_shown("the next start transcribes the rest")


def test_after_kill_9_every_final_is_there_and_the_next_start_transcribes_the_tail(data):
    audio = as_bytes(speak("one two three | four five six | " * 3)) + MID_SENTENCE
    finals = ["one two three", "four five six"] * 3 + ALL_OF_IT
    with Command("live", "--stdin") as live:
        live.send(audio)
        wait_until(lambda: has_captured(data, audio) and len(live.output) == 7)
    killed = find_run("last")
    with killed.path.open("ab") as file:
        file.write(b'{"type": "final", "sta')
    assert saved_texts() == finals[:-1]

    result = run_command("live", "--stdin", input=as_bytes(speak("we walked")))
    assert result.stdout.split() == [b"we", b"walked"]
    assert b"Recovered the last 4 words" in result.stderr
    assert saved_texts(killed.name) == finals
    assert killed.read()[1][-1].end == pytest.approx(len(audio) / 32_000 - 0.1, abs=0.1)
    assert not killed.waiting_audio.exists()


def test_a_run_that_is_going_on_is_not_taken_for_a_killed_one(begin, talker):
    run = begin(talker)
    talker.say(speak("good morning", pause=0))
    wait_until(lambda: run.status().hearing_speech)
    assert b"Recovered" not in run_command("live", "--stdin", input=b"").stderr
    with pytest.raises(SpeechappError, match="still running"):
        run.saved.delete()
    finish(run)
    assert saved_texts() == ["good morning"]


def test_when_the_model_cannot_load_what_was_said_waits_for_the_next_start(begin, talker):
    def fail(model, progress):
        talker.say(speak("good morning"))
        wait_until(talker.is_done)
        raise SpeechappError("no network")

    run = begin(talker, load=fail)
    wait_until(run.finished.is_set)
    assert str(run.error) == "no network"
    begin(talker)
    wait_until(lambda: not run.saved.waiting_audio.exists())
    assert saved_texts(run.saved.name) == ["good morning"]


@pytest.fixture
def abandon(begin, talker):
    """Call it with audio, to leave a run that has captured all of it and transcribed none."""

    def leave(*parts, **options):
        def fail(model, progress):
            for part in parts:
                talker.drop(part) if isinstance(part, Dropout) else talker.say(part)
            wait_until(talker.is_done)
            raise SpeechappError("no network")

        run = begin(talker, load=fail, **options)
        wait_until(run.finished.is_set)
        return run.saved

    return leave


def test_quitting_does_not_wait_for_an_older_run_and_the_next_start_goes_on_with_it(abandon, begin, engine, talker):
    older = abandon(speak("one two | " * 30))
    engine.slowness = 0.3
    run = begin(talker)
    wait_until(lambda: saved_texts(older.name))
    finish(run)
    assert len(saved_texts(older.name)) < 30
    engine.slowness = 0
    list(finish_killed_runs(engine))
    assert saved_texts(older.name) == ["one two"] * 30


@pytest.mark.parametrize("is_here", [True, False])
def test_a_killed_run_is_finished_by_its_own_model_if_that_is_here(abandon, engine, tmp_path, is_here):
    (folder := tmp_path / "mine").mkdir()
    run, own = abandon(speak("good morning"), model=ModelOptions(str(folder))), ScriptedRecognizer()
    if not is_here:
        folder.rmdir()
    list(finish_killed_runs(engine, ModelOptions("base"), lambda model: {str(folder): own}[model.model]))
    assert (bool(own.opened), bool(engine.opened)) == (is_here, not is_here)
    assert saved_texts(run.name) == ["good morning"]


def test_the_first_ctrl_c_does_not_wait_for_a_download(begin, talker, engine):
    done = threading.Event()
    downloading = Step("Any words", 1, 9, fetches=True)
    run = begin(talker, load=lambda model, progress: progress(downloading) or (done.wait() and engine))
    wait_until(lambda: run.is_fetching)
    (interrupts := Interrupts(run)).handle(signal.SIGINT)
    leaves = interrupts.impatient
    done.set()
    assert leaves


def test_a_terminal_that_closed_before_the_screen_began_is_noticed():
    (interrupts := Interrupts()).handle(signal.SIGHUP)
    noticed = threading.Event()
    interrupts.on_hangup(noticed.set)
    assert noticed.is_set()


def test_a_second_ctrl_c_does_not_wait_for_a_device_to_open():
    (interrupts := Interrupts()).handle(signal.SIGINT)
    time.sleep(2 * REPEAT_SECONDS)
    with pytest.raises(KeyboardInterrupt):
        interrupts.handle(signal.SIGINT)


def test_when_no_one_reads_the_output_it_ends_quietly_and_is_saved():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SCRIPTED, "--stdin"], cwd=ROOT, bufsize=0, **pipes) as live:
        live.stdout.close()
        live.stdin.write(as_bytes(speak("good morning")))
        live.wait(60)
        assert b"Error" not in live.stderr.read()
    assert saved_texts() == ["good morning"]


def test_no_save_leaves_nothing_even_when_killed(data, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with Command("live", "--stdin", "--no-save", env={"TMPDIR": str(temporary)}) as live:
        live.send(MID_SENTENCE)
        wait_until(lambda: live.output)
    assert not data.exists() and not saved_runs() and not list(temporary.iterdir())


def test_a_damaged_unfinished_run_does_not_stop_a_new_one(begin, talker):
    run = begin(talker)
    talker.say(speak("good morning"))
    wait_until(lambda: run.entries)
    finish(run)
    run.saved.waiting_audio.mkdir()
    run.saved.path.write_text(run.saved.path.read_text().replace("dictation", "damage"))
    result = run_command("live", "--stdin", input=as_bytes(speak("one two")))
    assert (result.returncode, result.stdout) == (0, b"one two\n")
    assert b"is left for later" in result.stderr


def test_gaps_that_were_still_waiting_are_recovered_once_and_in_their_places(abandon, engine):
    run = abandon(speak("the boats", pause=0), Dropout("sleep", 600), speak("good morning"), Dropout("overflow"))
    with closing(finish_killed_runs(engine)) as recovery:
        next(step for step in recovery if gaps(run.read()[1]))
    list(finish_killed_runs(engine))
    assert [(entry.start, entry.text) for entry in run.read()[1]] == [
        (0, "the boats"),
        (0.8, "10 min not captured (sleep)"),
        (0.8, "good morning"),
        (2.6, "some audio not captured (overflow)"),
    ]


def test_recovery_goes_on_from_a_dictated_command_without_obeying_it_again(engine, data):
    audio = as_bytes(speak("the boats | new line | we walked", pause=0))
    with Command("live", "--stdin", "--dictation") as live:
        live.send(audio)
        wait_until(lambda: has_captured(data, audio) and len(live.output) == 2)
    list(finish_killed_runs(engine))
    assert as_text(find_run("last").read()[1]) == "the boats\nWe walked\n"


@pytest.mark.parametrize("written", ["", '{"type": "ru'])
def test_a_run_killed_before_its_header_is_removed_if_silent_and_else_recovered(abandon, engine, written):
    silent, spoken = abandon(speak("")), abandon(speak("good morning"))
    for run in (silent, spoken):
        run.path.write_text(written)
    [news] = filter(None, finish_killed_runs(engine))
    assert news.startswith("Recovered the last 2 words")
    assert (saved_runs(), saved_texts()) == ([spoken], ["good morning"])


def test_quitting_does_not_wait_for_a_clipboard_program_that_hangs(tmp_path):
    (tmp_path / "pyperclip.py").write_text(
        f"import pathlib, time\ndef copy(text): pathlib.Path({str(tmp_path / 'called')!r}).touch(); time.sleep(600)"
    )
    with Terminal("live", "--stdin", pipe_input=True, env={"PYTHONPATH": str(tmp_path)}) as terminal:
        terminal.process.stdin.write(MID_SENTENCE)
        wait_until(lambda: terminal.has_shown("the boats go under"))
        terminal.press("c")
        wait_until((tmp_path / "called").exists)
        terminal.press("q")
        assert terminal.wait() == 0
