"""The server with real models and recordings."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import soundfile
from openai.types.audio import TranscriptionDiarized

from tests.clips import RATE, RECORDINGS, samples_of
from tests.live.scripted import as_bytes
from tests.server.serving import COMPLETED, pcm24k, serving, wyoming_request, wyoming_text
from tests.speakers.voices import INTERVIEW


@pytest.fixture(scope="module")
def server(base_recognizer):
    with serving(base_recognizer) as running:
        yield running


def realtime_text(server, name, **settings):
    with server.realtime(turn_detection=None, **settings) as session:
        session.append(pcm24k(samples_of(name)))
        session.commit()
        return session.until(COMPLETED)[-1].transcript


def test_a_file_gives_what_transcribe_gives(server, base_recognizer):
    path = RECORDINGS / "numbers.flac"
    expected = base_recognizer.transcribe(path)
    verbose = server.transcribe(path, response_format="verbose_json")
    assert "1984" in verbose.text
    assert verbose.text == expected.text
    assert [word.start for word in verbose.words] == pytest.approx([word.start for word in expected.words])
    assert server.transcribe(path, response_format="srt") == expected.format("srt")


def test_eight_requests_at_once_each_give_what_they_give_alone(server):
    hello, clip = RECORDINGS / "hello.flac", RECORDINGS / "clip.flac"
    requests = [
        lambda: server.transcribe(clip, response_format="verbose_json").to_json(),
        lambda: server.transcribe(clip, keywords=["Old Stone Bridge"]).text,
        lambda: server.transcribe(hello, prompt="A show called Good Morning Allerton, or GOOD MORNING.").text,
        lambda: server.transcribe(hello, response_format="vtt"),
        lambda: realtime_text(server, "hello"),
        lambda: realtime_text(server, "hello", transcription={"keywords": ["Good MORNING"]}),
        lambda: wyoming_text(wyoming_request(server, as_bytes(samples_of("hello")))),
        lambda: wyoming_text(wyoming_request(server, as_bytes(samples_of("hello")), transcript_names=["Good Morning"])),
    ]
    alone = [request() for request in requests]
    with ThreadPoolExecutor(len(requests)) as clients:
        assert list(clients.map(lambda request: request(), requests)) == alone
    expected = ["old stone bridge", "Old Stone Bridge", "GOOD MORNING", *["Good morning"] * 2, "Good MORNING"]
    for words, text in zip([*expected, "Good morning", "Good Morning"], alone, strict=True):
        assert words in text


def test_diarized_json_has_the_voices(server, tmp_path):
    soundfile.write(path := tmp_path / "talk.flac", INTERVIEW.samples, RATE)
    reply = TranscriptionDiarized.model_validate(server.transcribe(path, response_format="diarized_json").to_dict())
    assert [segment.speaker for segment in reply.segments] == ["A", "B"] * 3
