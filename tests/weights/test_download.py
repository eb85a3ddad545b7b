import hashlib
import http.server
import io
import socket
import tarfile
import threading

import pytest

import alexnet_np
import weights
from tests.support import save_images


@pytest.fixture
def mirror(monkeypatch, tmp_path, small_file):
    """A server on loopback, whose files stand in for the published ones."""
    names, archive = b"n01440764 tench, Tinca tinca\n" * 7, io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("synset_words.txt")
        member.size = len(names)
        tar.addfile(member, io.BytesIO(names))
    served = {}
    for name, content in ("caffenet", small_file.read_bytes()), ("labels", archive.getvalue()):
        served[f"/{weights.FILES[name][0]}"] = content
        monkeypatch.setitem(
            weights.FILES, name, (weights.FILES[name][0], hashlib.sha256(content).hexdigest())
        )

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if self.path not in served:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(served[self.path])))
            self.end_headers()
            return self.wfile.write(server.spoil(served[self.path]))

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.spoil, server.cache = 0, bytes, tmp_path / "cache"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("ALEXNET_NP_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("ALEXNET_NP_CACHE", str(server.cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ALEXNET_NP_OFFLINE")
    yield server
    server.shutdown()
    server.server_close()


def test_it_downloads_once_with_progress(mirror, capsys):
    for _ in range(2):
        assert alexnet_np.load("caffenet").model.name == "caffenet"
    assert mirror.requests == 1
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "spoil", [lambda content: content[:1000], lambda content: content[::-1]], ids=["cut", "hash"]
)
def test_a_bad_download_leaves_nothing_and_the_next_try_works(mirror, spoil):
    mirror.spoil = spoil
    with pytest.raises(weights.DownloadError, match="--weights FILE"):
        weights.fetch("caffenet")
    assert not list(mirror.cache.iterdir())
    mirror.spoil = bytes
    assert weights.fetch("caffenet").exists()


def test_a_damaged_copy_is_fetched_again(mirror, small_file):
    weights.fetch("caffenet").write_bytes(b"junk")
    assert weights.fetch("caffenet").read_bytes() == small_file.read_bytes()


def test_offline_never_connects_and_uses_what_fetch_brought(mirror, monkeypatch, cli, tmp_path):
    monkeypatch.setenv("ALEXNET_NP_OFFLINE", "1")
    assert "ALEXNET_NP_OFFLINE" in cli("fetch", status=1)
    assert mirror.requests == 0
    monkeypatch.delenv("ALEXNET_NP_OFFLINE")
    cli("fetch")
    monkeypatch.setenv("ALEXNET_NP_OFFLINE", "1")
    assert "tench, Tinca tinca" in cli("classify", save_images(tmp_path / "in", 1))
    assert mirror.requests == 2


def test_a_missing_file_and_a_closed_port_are_explained(mirror, monkeypatch, cli):
    assert "404" in cli("blur", "--weights", "alexnet", status=1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALEXNET_NP_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "refused" in cli("blur", status=1)
