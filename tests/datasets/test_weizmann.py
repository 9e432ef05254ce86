import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from skaction.datasets import _weizmann, fetch_weizmann

CONTENT = b"a clip" * 1000


@pytest.fixture
def server(monkeypatch):
    """A server on the loopback address that answers every request with `server.body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

    digest = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
    registry = dict.fromkeys(["bend/daria_bend.avi", "run/eli_run.avi"], digest)
    monkeypatch.setattr(_weizmann, "_registry", lambda: registry)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests = CONTENT, []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_downloads_once(server, tmp_path):
    for _ in range(2):
        found = fetch_weizmann(data_home=tmp_path, base_url=server.url)
    assert server.requests == ["/bend/daria_bend.avi", "/run/eli_run.avi"]
    assert [Path(path).read_bytes() for path in found.data] == [CONTENT, CONTENT]
    assert (found.target.tolist(), found.groups.tolist()) == (["bend", "run"], ["daria", "eli"])


@pytest.mark.parametrize("body", [CONTENT[:100], CONTENT.upper()], ids=["cut", "altered"])
def test_a_bad_download_leaves_no_file(server, tmp_path, body):
    server.body = body
    with pytest.raises((ValueError, OSError), match=r"SHA256|IncompleteRead"):
        fetch_weizmann(data_home=tmp_path, base_url=server.url)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_checksums_are_those_of_the_real_clips(data):
    registry = _weizmann._registry()
    assert len(registry) == 90
    for name, digest in registry.items():
        content = (data / "weizmann" / name).read_bytes()
        assert digest == f"sha256:{hashlib.sha256(content).hexdigest()}"
