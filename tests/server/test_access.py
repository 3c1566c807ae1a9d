import httpx2 as httpx
import openai
import pytest
from click.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from speechapp.cli.main import speechapp
from speechapp.errors import SpeechappError
from speechapp.jobs.model_options import ModelOptions
from tests.live.scripted import speak
from tests.server.serving import LOOPBACK, serving, wav
from tests.server.test_http import error_of


def get(server, path="/v1/models", **headers):
    return httpx.get(server.url + path, headers=headers, trust_env=False)


def socket_status(server, **options):
    try:
        with connect(f"ws://{LOOPBACK}:{server.port}/v1/realtime", proxy=None, **options):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


@pytest.mark.parametrize("origin", ["https://pages.example", "null", "http://localhost:3000"])
def test_a_web_pages_request_is_refused(server, origin):
    assert "--allow-origin" in error_of(get(server, origin=origin), 403).message
    assert socket_status(server, origin=origin) == 403
    with pytest.raises(openai.PermissionDeniedError):
        server.transcribe(wav(speak("all")), extra_headers={"Origin": origin})


@pytest.mark.parametrize(
    "host", ["pages.example", "localhost.pages.example:8000", "host.docker.internal.example", "192.0.2.1", "[", ""]
)
def test_a_foreign_host_is_refused(server, host):
    assert "--allow-host" in error_of(get(server, host=host), 403).message


def test_loopback_has_several_names(server):
    assert {get(server, host=host).status_code for host in ("LOCALHOST:80", "[::1]:8000", LOOPBACK)} == {200}
    assert socket_status(server, origin=server.url) == 101


def test_a_container_may_call_the_machine_that_it_runs_on(server):
    for host in ("host.docker.internal:8000", "host.containers.internal"):
        assert get(server, host=host).status_code == 200


@pytest.mark.parametrize(("origin", "allowed"), [("https://pages.example", True), ("https://other.example", False)])
def test_a_private_network_preflight_is_allowed_for_an_allowed_origin(fake, origin, allowed):
    asking = {"access-control-request-method": "POST", "access-control-request-private-network": "true"}
    with serving(fake, allowed_origins=("https://pages.example",)) as server:
        reply = httpx.options(f"{server.url}/v1/models", headers={"origin": origin, **asking}, trust_env=False)
    assert reply.is_success == ("access-control-allow-origin" in reply.headers) == allowed
    assert not allowed or reply.headers["access-control-allow-private-network"] == "true"


def test_flags_allow_an_origin_and_a_host(fake):
    page = "https://pages.example"
    with serving(fake, allowed_origins=(page,), allowed_hosts=("speech.example",), api_key="secret") as server:
        asking = {
            "origin": page,
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization",
        }
        assert (
            httpx.options(f"{server.url}/v1/audio/transcriptions", headers=asking, trust_env=False).status_code == 200
        )
        reply = get(server, origin=page, host="speech.example", authorization="Bearer secret")
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, page)
        assert socket_status(server, origin=page, subprotocols=["realtime", "openai-insecure-api-key.secret"]) == 101
        error_of(get(server, origin="https://other.example", authorization="Bearer secret"), 403)


def test_with_a_key_all_but_health_needs_it(fake):
    with serving(fake, api_key="secret") as server:
        assert get(server, "/health").json() == {"status": "ok", "model": "base", "files": 0, "streams": 0}
        for wrong in ({}, *({"authorization": value} for value in ("Bearer secre", "Basic secret", b"Bearer \xe9"))):
            assert error_of(get(server, **wrong), 401).code == "invalid_api_key"
        assert socket_status(server) == socket_status(server, subprotocols=["openai-insecure-api-key.x"]) == 401
        with pytest.raises(openai.AuthenticationError):
            server.transcribe(wav(speak("all")))
        with server.client("secret") as client, server.realtime("secret"):
            assert client.audio.transcriptions.create(file=wav(speak("all")), model="x").text == "all"


@pytest.mark.parametrize("key", [[], ["--api-key", " "]])
def test_an_address_other_than_loopback_is_refused_without_a_key(key):
    result = CliRunner().invoke(speechapp, ["serve", "--host", "0.0.0.0", *key], env={"SPEECHAPP_API_KEY": None})
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert "needs --api-key" in result.stderr


@pytest.mark.parametrize(("chosen", "served"), [(None, "auto"), ("base", "base")])
def test_it_serves_auto_unless_another_is_chosen(monkeypatch, chosen, served):
    def load(options, progress):
        raise SpeechappError(f"loading {options.model}")

    monkeypatch.setattr(ModelOptions, "load", load)
    result = CliRunner().invoke(speechapp, ["serve", "--port", "0"], env={"SPEECHAPP_MODEL": chosen})
    assert result.stderr == f"speechapp: loading {served}\n"


def test_a_port_in_use_gets_one_line(server):
    result = CliRunner().invoke(speechapp, ["serve", "--port", str(server.port)])
    assert result.exit_code == 1
    assert result.stderr == f"speechapp: cannot listen on {LOOPBACK}:{server.port}: address already in use\n"
