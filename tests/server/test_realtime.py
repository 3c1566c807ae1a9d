import io
import json

import numpy as np
import pytest
import soundfile

from tests.live.scripted import RATE, as_bytes, speak
from tests.server.serving import COMPLETED, DELTA, Realtime, pcm24k


def transcripts(events):
    return [event.transcript for event in events if event.type == COMPLETED]


def test_the_server_finds_the_turns(server):
    with server.realtime() as session:
        session.append(pcm24k(np.concatenate([np.zeros(RATE), speak("good morning", 2), speak("the river")])))
        first, second = session.until(COMPLETED), session.until(COMPLETED)
    assert [event.type for event in first] == [
        "input_audio_buffer.speech_started",
        DELTA,
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        COMPLETED,
    ]
    assert transcripts(first + second) == ["good morning", "the river"]
    assert 600 <= first[0].audio_start_ms <= 1000
    assert 1700 < first[2].audio_end_ms <= second[0].audio_start_ms
    assert len({getattr(event, "item_id", None) or event.item.id for event in first}) == 1
    assert (first[3].previous_item_id, second[3].previous_item_id) == (None, first[0].item_id)


def test_turns_do_not_depend_on_how_the_audio_is_split(server):
    def heard(size):
        with server.realtime() as session:
            session.append(pcm24k(speak("good morning | | all | | the river")), size)
            return [
                event.to_dict() | {"event_id": 0, "item_id": 0} for event in session.drain() if "speech" in event.type
            ]

    assert len(heard(10**6)) == 6
    assert heard(10**6) == heard(961)


@pytest.mark.parametrize(("silence", "turns"), [(500, ["good morning", "all"]), (2000, ["good morning all"])])
def test_the_silence_that_ends_a_turn_can_be_set(server, silence, turns):
    with server.realtime(turn_detection={"type": "server_vad", "silence_duration_ms": silence}) as session:
        session.append(pcm24k(speak("good morning | all", pause=3)))
        assert transcripts(session.drain()) == turns


def test_with_no_turn_detection_deltas_come_early_and_the_client_commits(server):
    with server.realtime(turn_detection=None) as session:
        session.append(pcm24k(speak("good morning | the river", pause=0)))
        early = session.drain()
        session.commit()
        events = early + session.until(COMPLETED)
    assert [event.type for event in early] == [DELTA]
    assert "".join(event.delta for event in events if event.type == DELTA) == "good morning the river"
    assert transcripts(events) == ["good morning the river"]


@pytest.mark.parametrize("turn_detection", [None, {"type": "server_vad"}])
def test_a_commit_in_mid_word_gives_the_last_words_and_one_with_no_audio_an_error(server, turn_detection):
    with server.realtime(turn_detection=turn_detection) as session:
        session.socket.input_audio_buffer.commit(event_id="mine")
        (refused,) = session.until("error")
        assert (refused.error.code, refused.error.event_id) == ("input_audio_buffer_commit_empty", "mine")
        session.append(pcm24k(speak("good morning")[: int(0.65 * RATE)]))
        session.commit()
        assert transcripts(session.until(COMPLETED)) == ["good morning"]
        session.commit()
        assert session.until("error")[-1].error.code == "input_audio_buffer_commit_empty"
        session.append(bytes(100))
        session.commit()
        assert transcripts(session.until(COMPLETED)) == [""]


@pytest.mark.parametrize("model", ["gpt-realtime-whisper", "gpt-live-transcribe"])
def test_with_openais_streaming_models_the_client_commits_unless_it_asks_otherwise(server, model):
    with server.realtime() as session:
        session.update(transcription={"model": model})
        assert session.until("session.updated")[-1].session.audio.input.turn_detection is None
        session.append(pcm24k(speak("good morning | | all", pause=2)))
        assert [event.type for event in session.drain()] == [DELTA, DELTA]
        session.commit()
        assert transcripts(session.until(COMPLETED)) == ["good morning all"]
    with server.realtime(turn_detection={"type": "server_vad"}) as session:
        session.update(transcription={"model": model})
        assert session.until("session.updated")[-1].session.audio.input.turn_detection.type == "server_vad"
    with server.client() as client, client.realtime.connect(model=model) as socket:
        assert Realtime(socket).next_json()["session"]["audio"]["input"]["turn_detection"] is None


def test_cleared_audio_is_not_transcribed(server):
    with server.realtime(turn_detection=None) as session:
        session.append(pcm24k(speak("good morning", pause=0)))
        session.socket.input_audio_buffer.clear()
        session.append(pcm24k(speak("the river")))
        session.commit()
        events = session.until(COMPLETED)
    assert events[0].type == "input_audio_buffer.cleared"
    assert transcripts(events) == ["the river"]


@pytest.mark.parametrize(("name", "encoding"), [("audio/pcmu", "ULAW"), ("audio/pcma", "ALAW")])
def test_telephone_audio(server, name, encoding):
    file = io.BytesIO()
    soundfile.write(file, speak("the boats go")[::2], 8000, encoding, format="RAW")
    with server.realtime(format={"type": name}) as session:
        session.append(file.getvalue(), 160)
        assert transcripts(session.until(COMPLETED)) == ["the boats go"]


def test_an_update_keeps_what_it_leaves_out_and_loses_no_words(server, fake):
    with server.realtime(turn_detection=None, transcription={"model": "whisper-1", "keywords": ["Dinah"]}) as session:
        session.append(pcm24k(speak("good morning", pause=0)))
        session.update(transcription={"prompt": "Rivera"})
        settings = session.until("session.updated")[-1].session.audio.input
        session.append(pcm24k(speak("all")))
        session.commit()
        assert transcripts(session.until(COMPLETED)) == ["good morning all"]
    assert (settings.turn_detection, settings.transcription.model) == (None, "base")
    assert [stream.options.hints for stream in fake.streams] == [("Dinah",), ("Dinah", "Rivera")]


def test_logprobs_come_when_asked_for(server):
    with server.realtime() as session:
        session.socket.session.update(
            session={"type": "transcription", "include": ["item.input_audio_transcription.logprobs"]}
        )
        session.append(pcm24k(speak("good maybe")))
        assert [each.logprob for each in session.until(COMPLETED)[-1].logprobs] == [0, np.log(0.3)]


def test_pcm_may_have_another_rate(server):
    with server.realtime() as session:
        session.update(format={"type": "audio/pcm", "rate": RATE})
        assert session.next_json()["session"]["audio"]["input"]["format"]["rate"] == RATE
        session.append(as_bytes(speak("the river")))
        assert transcripts(session.until(COMPLETED)) == ["the river"]


def test_a_bad_event_gets_an_error_and_the_session_goes_on(server):
    bad_settings = [
        "pcm",
        {"format": "pcm16"},
        {"format": {"type": "audio/mp3"}},
        {"format": {"type": "audio/pcm", "rate": 5}},
        {"transcription": {"keywords": "Dinah"}},
        {"transcription": {"keywords": ["x" * 101]}},
        {"transcription": {"languages": ["tlh"]}},
        {"turn_detection": {"type": "other"}},
        {"turn_detection": {"type": "server_vad", "silence_duration_ms": -1}},
    ]
    events = [{"type": "session.update", "session": {"audio": {"input": settings}}} for settings in bad_settings]
    events += [{"type": "input_audio_buffer.append", "audio": audio} for audio in (None, 5, "not base64!", "é")]
    events += [{}, [], {"type": "response.create"}, {"type": ["x"], "event_id": 5}]
    with server.realtime() as session:
        for message in [*map(json.dumps, events), "", "{", "[" * 100_000, b"\xff\x00\xfe"]:
            session.socket.send_raw(message)
            assert session.until("error")[0].error.type == "invalid_request_error", message
        session.append(pcm24k(speak("the river")))
        assert transcripts(session.until(COMPLETED)) == ["the river"]
