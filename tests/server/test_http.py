import json

import httpx2 as httpx
import numpy as np
import openai
import pytest
import srt
import webvtt
from openai.types import ErrorObject, Model
from openai.types.audio import Transcription, TranscriptionStreamEvent, TranscriptionVerbose
from pydantic import TypeAdapter

from speechapp.recognition.options import DecodingOptions
from speechapp.server.options import Limits
from speechapp.server.prompts import names_in
from tests.live.scripted import RATE, speak
from tests.server.serving import serving, wav

TEXT = "good morning all we walked down to the river"
SPEECH = wav(speak("good morning all | we walked down to the river"))


def post(server, file=SPEECH, **fields):
    return httpx.post(f"{server.url}/v1/audio/transcriptions", files={"file": file}, data=fields, trust_env=False)


def error_of(response, status):
    assert response.status_code == status, response.text
    assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    return ErrorObject.model_validate(response.json()["error"])


def test_json_is_the_default_and_logprobs_come_when_asked_for(server):
    plain = Transcription.model_validate(server.transcribe(SPEECH).to_dict())
    assert (plain.text, plain.logprobs) == (TEXT, None)
    assert plain.usage.seconds == pytest.approx(len(SPEECH[1]) / 2 / RATE, abs=0.01)
    detailed = server.transcribe(wav(speak("good maybe")), include=["logprobs"])
    assert [(each.token, each.logprob) for each in detailed.logprobs] == [(" good", 0), (" maybe", np.log(0.3))]


def test_verbose_json_works_with_no_granularities_unknown_fields_and_whispers_name(server):
    reply = server.transcribe(
        SPEECH, "whisper-1", response_format="verbose_json", temperature=0.2, extra_body={"vad_filter": True}
    )
    verbose = TranscriptionVerbose.model_validate(reply.to_dict())
    assert "".join(segment.text for segment in verbose.segments).strip() == verbose.text == TEXT
    assert [(segment.id, segment.start) for segment in verbose.segments] == [(0, 0.0), (1, 2.1)]


def test_words_have_their_times(server):
    words = server.transcribe(SPEECH, response_format="verbose_json", timestamp_granularities=["word"]).words
    assert [word.word for word in words] == TEXT.split()
    assert (words[1].start, words[1].end) == (0.4, 0.7)


def test_text_and_subtitles_parse(server):
    text, subrip, vtt = (server.transcribe(SPEECH, response_format=name) for name in ("text", "srt", "vtt"))
    assert text == f"{TEXT}\n"
    assert " ".join(cue.content for cue in srt.parse(subrip)).split() == TEXT.split()
    assert " ".join(cue.text for cue in webvtt.from_string(vtt)).split() == TEXT.split()


def test_a_streamed_replys_deltas_add_up_to_its_text(server):
    with server.client() as client:
        stream = client.audio.transcriptions.create(file=SPEECH, model="gpt-transcribe", stream=True)
        *deltas, done = [TypeAdapter(TranscriptionStreamEvent).validate_python(event.to_dict()) for event in stream]
    assert [delta.delta for delta in deltas] == ["good morning all", " we walked down to the river"]
    assert (done.type, done.text) == ("transcript.text.done", TEXT)


@pytest.mark.parametrize("response_format", ["json", "verbose_json", "text", "srt", "vtt"])
def test_silence_is_an_empty_transcript(server, response_format):
    reply = server.transcribe(wav(np.zeros(RATE)), response_format=response_format)
    assert getattr(reply, "text", reply).strip() in ("", "WEBVTT")


def test_models_lists_the_served_one(server):
    with server.client() as client:
        assert [Model.model_validate(model.to_dict()).id for model in client.models.list()] == ["base"]
        assert client.models.retrieve("whisper-1").id == "base"


def test_any_models_name_is_served_by_the_running_one_which_the_reply_names(server, tmp_path):
    for name in ("base", "large", "large-v3", "parakeet", "Systran/faster-whisper-small", str(tmp_path), ""):
        reply = post(server, model=name).json()
        assert (reply["text"], reply["model"]) == (TEXT, "base")
    assert post(server, model="large", response_format="srt").headers["speechapp-model"] == "base"


def test_the_files_name_is_never_a_path(server, uploads):
    for name in ("../../outside.wav", "a." + "x" * 300, "blob", "wrong.mp3", "søren: [1].WAV"):
        assert post(server, (name, SPEECH[1])).json()["text"] == TEXT
    assert not list(uploads.parent.rglob("*.*"))


def test_keywords_and_the_prompts_names_join_the_servers_hints_for_one_request(fake):
    with serving(fake, defaults=DecodingOptions(hints=("Acme",))) as server:
        server.transcribe(SPEECH, keywords=["kubectl", "Søren"], prompt="A call with Dinah Rivera about the river.")
        server.transcribe(SPEECH)
    assert [stream.options.hints for stream in fake.streams] == [
        ("kubectl", "Søren", "Dinah Rivera", "Acme"),
        ("Acme",),
    ]


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("ZyntriQix, Digique Plus, CynapseFive", ["ZyntriQix", "Digique Plus", "CynapseFive"]),
        ("Glossary: kubectl, nginx and Argo CD.", ["kubectl", "nginx", "Argo CD"]),
        ("Dinah\nRivera", ["Dinah", "Rivera"]),
        ("Siobhan", ["Siobhan"]),
        ("The transcript is about OpenAI, which makes GPT-4 and C++ tools.", ["OpenAI", "GPT-4", "C++"]),
        ("Siobhan and Niamh talk to Dr. Okafor about Søren's trip.", ["Siobhan", "Niamh", "Okafor", "Søren"]),
        ("Meeting with the IT team. Yesterday I met Mary Ann.", ["IT", "Mary Ann"]),
        ("Hello, welcome to my lecture.", []),
        ("Umm, let me think like, hmm... Okay, here's what I'm, like, thinking.", []),
        ("Costs rose, sales fell. Thank you.", []),
        ("", []),
    ],
)
def test_only_the_names_in_a_prompt_become_hints(prompt, names):
    assert list(names_in(prompt)) == names


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": "docx"}, "response_format"),
        ({"stream": "perhaps"}, "stream"),
        ({"language": "tlh"}, "language"),
        ({"keywords[]": "x" * 101}, "keywords"),
        ({"keywords[]": [f"name{number}" for number in range(1001)]}, "keywords"),
        ({"prompt": "word " * 5000}, "prompt"),
        ({"known_speaker_references[]": "data:audio/wav;base64,"}, "known_speaker_references"),
    ],
)
def test_a_bad_option_is_a_400_that_names_it(server, fields, param):
    assert error_of(post(server, **fields), 400).param == param


@pytest.mark.parametrize(
    ("fields", "language"),
    [
        ({}, "de"),
        ({"language": "EN-gb"}, "en"),
        ({"languages": ["ja", "en"]}, "en"),
        ({"languages": ["de", "en"]}, None),
    ],
)
def test_a_requests_language_comes_before_the_servers(fake, fields, language):
    with serving(fake, defaults=DecodingOptions(language="de")) as server:
        assert server.transcribe(SPEECH, **fields).languages[0].code == (language or "en")
    assert fake.streams[0].options.language == language


def test_only_the_route_for_translations_translates(server, fake):
    with server.client() as client:
        reply = client.audio.translations.create(file=SPEECH, model="whisper-1", response_format="verbose_json")
    assert (reply.text, reply.task, server.transcribe(SPEECH).text) == (TEXT, "translate", TEXT)
    assert [stream.options.translate for stream in fake.streams] == [True, False]


def test_other_routes_and_methods_get_the_error_shape(server):
    error_of(httpx.post(f"{server.url}/v1/chat/completions", trust_env=False), 404)
    error_of(httpx.get(f"{server.url}/v1/audio/transcriptions", trust_env=False), 405)


@pytest.mark.parametrize("stream", ["false", "true"])
def test_a_text_file_a_playlist_and_an_empty_file_get_400(server, uploads, tmp_path, stream):
    (tmp_path / "real.wav").write_bytes(SPEECH[1])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{tmp_path / 'real.wav'}\n#EXT-X-ENDLIST\n".encode()
    for file, cause in [
        (("a.txt", b"Dear Sir\n" * 99), "not audio"),
        (("a.m3u8", playlist), "playlist"),
        (("a.wav", b""), "empty"),
    ]:
        error = error_of(post(server, file, stream=stream), 400)
        assert cause in error.message
        assert str(uploads) not in error.message
    assert not list(uploads.iterdir())


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"json": {"file": "a.wav"}},
        {"files": {"audio": SPEECH}},
        {"files": {"file": (None, "a.wav")}},
        {"files": [("file", SPEECH), ("file", SPEECH)]},
        {"headers": {"content-type": "multipart/form-data; boundary=x"}},
        {"headers": {"content-type": "multipart/form-data; boundary=x"}, "content": b"not a form"},
        {"headers": {"content-type": "multipart/form-data"}, "content": b"no boundary"},
    ],
)
def test_an_empty_or_malformed_body_gets_400(server, body):
    error_of(httpx.post(f"{server.url}/v1/audio/transcriptions", trust_env=False, **body), 400)


def test_a_body_over_the_limit_gets_413_whether_or_not_it_states_its_length(fake, uploads):
    with serving(fake, Limits(upload_bytes=50_000)) as server:
        assert error_of(post(server), 413).code == "upload_too_large"
        form = httpx.Request("POST", server.url, files={"file": SPEECH})
        headers, url = {"content-type": form.headers["content-type"]}, f"{server.url}/v1/audio/transcriptions"
        error_of(httpx.post(url, content=iter([form.read()]), headers=headers, trust_env=False), 413)
    assert not fake.streams
    assert not list(uploads.iterdir())


def test_audio_over_the_limit_gets_413_whether_or_not_its_header_tells(fake):
    flac = bytearray(wav(speak("good morning | all", pause=20), "a.flac")[1])
    flac[22:26] = bytes(4)  # the number of samples, which 0 leaves unknown
    with serving(fake, Limits(audio_seconds=4)) as server:
        assert error_of(post(server), 413).code == "audio_too_long"
        assert not fake.streams
        error_of(post(server, ("a.flac", bytes(flac))), 413)
        with server.client() as client, pytest.raises(openai.APIError, match="longer than the limit"):
            list(client.audio.transcriptions.create(file=("a.flac", bytes(flac)), model="x", stream=True))


def test_a_damaged_file_gives_what_can_be_read_and_a_warning(server):
    reply = post(server, ("cut.wav", SPEECH[1][: 2 * 2 * RATE]))
    assert reply.json()["text"] == "good morning all"
    assert "cut short" in reply.headers["speechapp-warning"]
    assert reply.json()["warnings"] == [reply.headers["speechapp-warning"]]


def test_a_fault_of_ours_is_a_500_and_its_message_is_not_logged(server, fake, caplog, uploads):
    def fail(stream):
        raise KeyError(TEXT)

    fake.before_feed = fail
    error = error_of(post(server), 500)
    assert "KeyError" in caplog.text
    assert TEXT not in caplog.text + json.dumps(error.to_dict())
    assert not list(uploads.iterdir())
