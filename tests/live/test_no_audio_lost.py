"""No captured audio is lost: what the engine cannot take yet waits on disk, and what cannot be helped is a gap."""

import errno
import itertools
import sys
import threading
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, Word
from speechapp.jobs.live import autosave, backlog
from speechapp.jobs.live.backlog import Backlog, Break
from speechapp.jobs.live.events import Partial
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.live.saved_runs import open_private
from speechapp.jobs.live.transcriber import PartialSchedule
from tests.live.driving import finish, gaps, run_command, saved_texts, texts, wait_until
from tests.live.scripted import RATE, as_bytes, speak

SENTENCES = ["good morning all", "the boats go under the bridge", "we walked down to the river"]
TALK = speak(" | ".join(SENTENCES))


def test_a_stall_of_10_seconds_shows_as_lag_skips_partials_and_changes_no_final(begin, engine, talker):
    engine.running.clear()
    run = begin(talker)
    talker.say(np.tile(TALK, 2))
    wait_until(lambda: run.status().lag == 2 * len(TALK) / RATE > 10)
    engine.running.set()
    wait_until(lambda: run.status().lag == 0)
    finish(run)
    assert saved_texts() == SENTENCES * 2
    assert all(seconds > 2 * len(TALK) / RATE - 0.11 for seconds in engine.partials)  # only once it has caught up


@pytest.mark.parametrize("save", [True, False])
def test_a_backlog_of_10_minutes_takes_no_memory(begin, engine, talker, save):
    engine.running.clear()
    run = begin(talker, save=save)
    repeats = 600 * RATE // len(TALK)
    tracemalloc.start()
    for count in range(1, repeats + 1):
        talker.say(TALK.copy())
        wait_until(lambda: run.status().seconds == count * len(TALK) / RATE)  # noqa: B023
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    engine.running.set()
    finish(run)
    assert peak < 4e6  # the audio is 38 MB
    assert texts(run.entries) == SENTENCES * repeats


def test_an_engine_slower_than_speech_is_named_with_its_cure_and_loses_nothing(begin, engine, talker):
    engine.slowness, engine.model_name = 1.05, "large"
    run = begin(talker)
    talker.say(np.tile(TALK, 2))
    wait_until(lambda: run.status().warnings)
    assert "--model base" in run.status().warnings[0]
    engine.slowness = 0
    finish(run)
    assert saved_texts() == SENTENCES * 2


def test_audio_waits_on_disk_however_long_its_segment_stays_open(begin, talker):
    run = begin(talker)
    talker.say(speak("one two three " * 40, pause=0))
    wait_until(lambda: talker.is_done() and run.status().seconds > 47 and not run.status().lag)
    assert not run.entries and backlog.leftover_seconds(run.saved.waiting_audio) > 47


def test_what_is_said_while_the_models_load_is_transcribed(begin, engine, talker):
    loaded = threading.Event()
    run = begin(talker, load=lambda model, progress: loaded.wait() and engine)
    talker.say(TALK)
    wait_until(talker.is_done)
    loaded.set()
    finish(run)
    assert saved_texts() == SENTENCES


def test_a_final_is_on_disk_before_it_is_shown_and_a_partial_comes_first(begin, talker):
    run = begin(talker)
    talker.say(speak("good morning", pause=0))
    events = iter(lambda: run.events.get(timeout=60), None)
    next(event for event in events if isinstance(event, Partial))
    talker.say(speak("all"))
    final = next(event for event in events if isinstance(event, Segment))
    assert saved_texts() == [final.text] == ["good morning all"]


class Disk:
    """Once it is full, a write takes a few bytes and the next one fails, as on a real one."""

    def __init__(self, monkeypatch):
        self.is_full = False
        for module in (backlog, autosave):
            monkeypatch.setattr(module, "open_private", self.open)

    def open(self, path, mode):
        file = open_private(path, mode)
        write, writes = file.write, itertools.count()

        def write_if_there_is_room(data):
            if self.is_full and data and next(writes):
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(data[:7] if self.is_full else data)

        file.write = write_if_there_is_room
        return file


def test_on_a_full_disk_the_words_still_come_with_a_warning_and_are_saved_later(begin, talker, monkeypatch):
    disk = Disk(monkeypatch)
    run = begin(talker)
    disk.is_full = True
    talker.say(TALK)
    wait_until(lambda: texts(run.entries) == SENTENCES)
    assert "not being saved: No space left" in run.status().warnings[0]
    disk.is_full = False
    finish(run)
    assert saved_texts() == SENTENCES


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size to stand for a full disk")
def test_on_a_disk_that_is_full_from_the_start_no_recovery_is_promised(data):
    import resource

    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    result = run_command("--stdin", input=as_bytes(TALK), **full)
    assert (result.returncode, result.stdout.decode().splitlines()) == (1, SENTENCES)
    assert b"nothing of this run could be saved" in result.stderr and b"next start" not in result.stderr
    assert not list((data / "runs").iterdir())


def refuse_text(run, is_full):
    file = run._journal._autosave._file
    write = file.write

    def write_if_there_is_room(data):
        if is_full():
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(data)

    file.write = write_if_there_is_room


def test_text_is_saved_when_there_is_room_though_nothing_more_is_said(begin, talker):
    run, room = begin(talker), threading.Event()
    refuse_text(run, lambda: not room.is_set())
    talker.say(TALK)
    wait_until(lambda: texts(run.entries) == SENTENCES and not run.status().lag)
    room.set()
    wait_until(lambda: not run.status().warnings)
    assert saved_texts() == SENTENCES


def test_audio_stays_until_its_text_is_saved(begin, engine, talker):
    run = begin(talker)
    refuse_text(run, lambda: True)
    talker.say(TALK)
    wait_until(lambda: texts(run.entries) == SENTENCES)
    run.stop()
    wait_until(run.finished.is_set)
    assert "could not be saved" in str(run.error)
    list(finish_killed_runs(engine))
    assert saved_texts() == SENTENCES


def test_audio_that_fills_the_disk_gives_its_room_to_its_text(begin, talker):
    run = begin(talker)
    refuse_text(run, (run.saved.waiting_audio / f"{0:012}.f32").exists)
    talker.say(TALK)
    wait_until(lambda: saved_texts() == SENTENCES)


def test_a_full_disk_and_a_stalled_engine_make_one_gap_of_the_right_length(begin, engine, talker, monkeypatch):
    monkeypatch.setattr(backlog, "MEMORY_SAMPLES", len(TALK))
    disk = Disk(monkeypatch)
    engine.running.clear()
    run = begin(talker)
    disk.is_full = True
    talker.say(np.concatenate([TALK, np.zeros(20 * RATE, np.float32)]))
    wait_until(talker.is_done)
    assert "audio is being lost" in run.status().warnings[0]
    disk.is_full = False
    engine.running.set()
    wait_until(lambda: run.status().lag == 0)
    talker.say(speak("one two"))
    wait_until(talker.is_done)
    finish(run)
    [gap] = gaps(run.entries)
    assert (gap.cause, gap.start + gap.seconds) == ("full disk", pytest.approx(len(TALK) / RATE + 20, abs=0.11))
    assert saved_texts() == [*SENTENCES, "one two"]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["append", "take", "mark"]), st.integers(1, 50_000)), max_size=30))
def test_the_backlog_gives_back_every_sample_and_mark_in_order(steps):
    queue, put, got = Backlog(None), [], []

    def take(limit):
        item = queue.take(limit)
        got.extend([] if item is None else [-1] if isinstance(item, Break) else item.tolist())
        queue.release(queue.taken)
        return item is not None

    for step, size in steps:
        if step == "append":
            queue.append(samples := np.arange(len(put), len(put) + size, dtype=np.float32))
            put += samples.tolist()
        elif step == "mark":
            queue.mark(Break())
            put.append(-1)
        else:
            take(size)
    queue.end()
    while take(50_000):
        pass
    assert got == put


def spent_on_partials(cost, found_words, seconds=120):
    schedule, count = PartialSchedule(), 0
    for now in np.arange(0, seconds, 0.05):
        if schedule.is_due(now):
            schedule.made(now, cost, found_words)
            count += 1
    return count * cost / seconds, seconds / count


def test_partials_are_frequent_in_speech_and_silence_and_cheap_in_noise():
    assert spent_on_partials(0.4, found_words=True)[1] < 0.35
    assert spent_on_partials(0.001, found_words=False)[1] < 0.35
    share, period = spent_on_partials(0.1, found_words=False)
    assert share < 0.06 and period < 3


def test_the_words_after_a_final_stay_as_a_partial(begin, talker):
    words = tuple(Word(f" {text}", start, start + 0.5, 1) for start, text in enumerate(["Good.", "We", "walked"]))
    stream = Mock(
        seconds=1.0,
        settled_seconds=0.0,
        hearing_speech=True,
        partial=Mock(return_value=Segment(words)),
        finish=list,
        flush=list,
        warnings=(),
    )
    stream.feed.side_effect = [[], [Segment(words[:1])]]
    run = begin(
        talker,
        load=lambda *_: Mock(open_stream=lambda *_: stream, threads=1, model_for=lambda _: "mock", languages=("en",)),
    )
    shown = (event for event in iter(lambda: run.events.get(timeout=60), None) if isinstance(event, Partial | Segment))
    talker.say(TALK[:800])
    assert next(shown).segment.text == "Good. We walked"
    talker.say(TALK[:800])
    assert (next(shown).text, next(shown).segment.text) == ("Good.", "We walked")
