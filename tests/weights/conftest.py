import hashlib
import http.server
import threading

import pytest
from huggingface_hub import constants


class _Hub(http.server.BaseHTTPRequestHandler):
    """As much of the hub's protocol as one download needs. ``faults`` are met by each GET."""

    def do_HEAD(self):
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return None
        revision = self.path.split("/")[-2]
        self.send_response(200)
        self.send_header("X-Repo-Commit", revision if len(revision) == 40 else "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        if content := self.do_HEAD():
            self.server.downloads += 1
            fault = self.server.faults.pop(0) if self.server.faults else None
            self.wfile.write({"cut": content[:100], "hash": content[::-1]}.get(fault, content))

    def log_request(self, *_):
        self.server.requests += 1

    def log_error(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Downloads are allowed, from an empty stand-in on loopback and into an empty cache."""
    with http.server.HTTPServer(("127.0.0.1", 0), _Hub) as server:
        server.files, server.faults, server.requests, server.downloads = {}, [], 0, 0
        server.cache = tmp_path / "hub"

        def move_to(url):
            monkeypatch.setenv("HF_ENDPOINT", url)
            # huggingface_hub read its variables when it was imported.
            monkeypatch.setattr(constants, "ENDPOINT", url)
            template = url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

        def publish(table, name, content):
            entry = table[name]._replace(sha256=hashlib.sha256(content).hexdigest())
            monkeypatch.setitem(table, name, entry)
            server.files[f"/{entry.repository}/resolve/{entry.revision}/{entry.file}"] = content
            return entry.sha256

        server.move_to, server.publish = move_to, publish
        url = f"http://127.0.0.1:{server.server_port}"
        move_to(url)
        monkeypatch.setattr("weights.download.HOST", f"{url}/")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(server.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("ALEXNET_NP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("ALEXNET_NP_OFFLINE")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
