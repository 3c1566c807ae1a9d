"""First downloads, from a stand-in for the hub on this machine."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.batch.commands import wait_for

WEIGHTS = bytes(25_000_000)
FILES = {
    "config.json": json.dumps({"architectures": ["Wav2Vec2ForCTC"]}).encode(),
    "vocab.json": b"{}",
    "processor_config.json": b"{}",
    "model.safetensors": WEIGHTS,
}
WATCHING = """
import sys
from speechapp.models.catalogue import find_source
from speechapp.models.hub import Download
Download(find_source(sys.argv[1]), lambda step: print(step.done / step.total)).weights()
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        content = self.server.files.get(self.path.rpartition("/")[2])
        if self.path.startswith("/private/") and "authorization" not in self.headers:
            status, headers = 401, {"X-Error-Code": "RepoNotFound"}
        elif content is None:
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        else:
            status, headers = (
                200,
                {"ETag": f'"{len(content):020x}{len(self.path):020x}"', "Content-Length": len(content)},
            )
        self.send_response(status)
        for name, value in (headers | {"X-Repo-Commit": "a" * 40}).items():
            self.send_header(name, str(value))
        self.end_headers()
        return content if status == 200 else b""

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[: len(content) // 2])
        if content is WEIGHTS:
            self.server.may_finish.wait()
        if not self.server.closing:
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.requests, server.may_finish, server.closing = dict(FILES), [], threading.Event(), False
        server.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_TOKEN": "hf_secret",
            "SPEECHAPP_CACHE": str(tmp_path / "cache"),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing = True
        server.may_finish.set()
        server.shutdown()


def download(hub, name):
    hub.may_finish.set()
    result = subprocess.run([sys.executable, "-c", WATCHING, name], env=hub.environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return [float(share) for share in result.stdout.split()]


def test_a_public_model_is_fetched_with_no_token_or_telemetry_and_a_bar_that_only_grows(hub):
    shares = download(hub, "public/model")
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
    for path, headers in hub.requests:
        assert path.startswith("/public/model/")
        assert "authorization" not in headers
        assert "agent/" not in headers["user-agent"]
        assert "torch" not in headers["user-agent"]


PACKING = """
from speechapp.engine import checkpoint
from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network

def show(folder, *progress):
    raise SystemExit(" ".join(sorted(path.name for path in folder.iterdir())))

checkpoint.Checkpoint = show
load_network(find_source("public/model"))
"""


def test_a_config_cached_from_an_older_commit_is_fetched_again_beside_the_weights(hub, tmp_path):
    cached = tmp_path / "hub" / "hub" / "models--public--model"
    for path, content in {"refs/main": b"b" * 40, f"snapshots/{'b' * 40}/config.json": FILES["config.json"]}.items():
        (cached / path).parent.mkdir(parents=True)
        (cached / path).write_bytes(content)
    hub.may_finish.set()
    result = subprocess.run([sys.executable, "-c", PACKING], env=hub.environment, capture_output=True, text=True)
    assert result.stderr.split() == sorted(FILES)


def test_a_private_model_gets_the_token(hub):
    assert download(hub, "private/model")[-1] == 1


def test_a_sharded_model_that_is_here_needs_no_network(hub):
    index = json.dumps({"weight_map": {"a": "model-1.safetensors"}}).encode()
    hub.files = {"model.safetensors.index.json": index, "model-1.safetensors": b"shard"}
    download(hub, "public/model")
    hub.requests.clear()
    download(hub, "public/model")
    assert not hub.requests


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_leaving_during_a_download_stops_at_once_and_leaves_nothing(hub, tmp_path, name):
    def unfinished():
        return [path for path in tmp_path.rglob("*.incomplete") if path.stat().st_size > 1_000_000]

    command = [sys.executable, "-m", "speechapp", "models", "fetch", "public/model"]
    with subprocess.Popen(command, env=hub.environment, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(path.endswith("model.safetensors") for path, _ in hub.requests) and unfinished())
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if name == "SIGINT" else -getattr(signal, name))
    wait_for(lambda: not list(tmp_path.rglob("*.incomplete")))
