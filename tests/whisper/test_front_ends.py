"""A language that Parakeet lacks, on the server and live."""

import threading

import numpy as np
import openai
import pytest

from speechapp import Recognizer
from speechapp.jobs.live.events import Hearing, Notice, Partial
from speechapp.progress import Step
from tests.clips import RATE
from tests.live.driving import finish, texts, wait_until
from tests.live.fixtures import begin, data, engine, plug_in, talker  # noqa: F401
from tests.live.scripted import as_bytes, speak
from tests.server.serving import pcm24k, serving, wav, wyoming_request
from tests.whisper.speaking import TURKISH, say

# ruff: noqa: F811 (the fixtures are imported)


def events_of(run, kind):
    events = [run.events.get() for _ in range(run.events.qsize())]
    return [event for event in events if isinstance(event, kind)]


def test_the_server_names_the_language_and_the_model_and_downloads_nothing(shelf):
    with serving(Recognizer()) as server:
        server.service.warm_up()
        reply = server.transcribe(wav(say(TURKISH, "tr")), response_format="verbose_json")
    assert (reply.language, reply.model, "çok" in reply.text, shelf.asked) == ("tr", "whisper", True, [])


def test_a_server_with_no_whisper_names_the_cure_in_each_protocol(shelf):
    shelf.whisper, speech, cure = None, say(TURKISH, "tr")[: 4 * RATE], "speechapp models fetch whisper"
    with serving(Recognizer()) as server:
        server.service.warm_up()
        with pytest.raises(openai.BadRequestError, match=cure):
            server.transcribe(wav(speech))
        assert cure in wyoming_request(server, as_bytes(speech), language=None)[-1].data["text"]
        with server.realtime(turn_detection=None) as session:
            session.append(pcm24k(speech))
            session.commit()
            *before, error = session.until("error")
    assert (cure in error.error.message, [event for event in before if "delta" in event.type]) == (True, [])
    assert shelf.asked == []


def test_live_the_audio_waits_while_whisper_loads(shelf, begin, talker, monkeypatch):
    arrived, speech = threading.Event(), np.pad(say(TURKISH, "tr"), (0, RATE))

    def download(source, precision, progress, *rest):
        if source.name == "whisper":
            progress(Step("Downloading whisper", 0, 1, fetches=True))
            arrived.wait(60)
        return shelf.load(source, precision, progress, *rest)

    monkeypatch.setattr("speechapp.recognition.recognizer.load_model", download)
    run = begin(talker, lambda model, progress: model.load(progress))
    talker.say(speech)
    wait_until(lambda: run.is_fetching)
    talker.say(speech)
    wait_until(lambda: run.status().lag >= len(speech) / RATE)
    arrived.set()
    finish(run)
    assert " ".join(texts(run.entries)).count("çok") == 2
    assert events_of(run, Hearing)[-1] == Hearing("whisper", "tr")


def test_live_with_no_whisper_says_what_is_left_out(shelf, begin, talker):
    shelf.whisper = None
    run = begin(talker, lambda model, progress: model.load(progress))
    talker.say(say(TURKISH, "tr"))
    wait_until(talker.is_done)
    finish(run)
    assert (texts(run.entries), ["fetch whisper" in notice.text for notice in events_of(run, Notice)]) == ([], [True])


def test_a_whisper_that_cannot_keep_up_makes_no_partials_and_a_faster_one_is_named(begin, engine, talker, monkeypatch):
    monkeypatch.setattr("speechapp.jobs.live.transcriber.LiveTranscriber.load", 1.5)
    engine.model_name = "whisper"
    run = begin(talker)
    talker.say(speak("good morning all", pause=0))
    wait_until(lambda: talker.is_done() and run.status().seconds > 1 and run.status().lag < 0.1)
    engine.running.clear()
    talker.say(speak("the river", pause=5))
    wait_until(lambda: run.status().lag > 5)
    assert "--model whisper-small is faster" in run.status().warnings[0]
    engine.running.set()
    finish(run)
    assert (texts(run.entries), events_of(run, Partial)) == (["good morning all the river"], [])
