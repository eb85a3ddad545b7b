"""Every source, the mirror, the host and the hub, is a server on loopback."""

import contextlib
import hashlib
import http.server
import io
import socket
import tarfile
import threading
import types

import pytest

import alexnet_np
import weights
from tests.support import save_images
from weights import download


@contextlib.contextmanager
def serving(files):
    """Each request meets the next of ``server.faults``: a status, "cut", "hash" or "hang up"."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            fault = server.faults.pop(0) if server.faults else None
            if self.path not in files or isinstance(fault, int):
                self.send_error(fault or 404)
            elif fault != "hang up":
                content = files[self.path]
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write({"cut": content[:1000], "hash": content[::-1]}.get(fault, content))

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults = 0, []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def files(monkeypatch, small_file):
    """Small files that stand in for the published ones."""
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
    return served


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(download, "time", types.SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def host(files, pauses, hub, monkeypatch, tmp_path):
    with serving(files) as server:
        monkeypatch.setattr(download, "HOST", server.url)
        monkeypatch.setenv("ALEXNET_NP_CACHE", str(tmp_path / "cache"))
        yield server


@pytest.fixture
def mirror(files, host, monkeypatch):
    with serving(files) as server:
        monkeypatch.setenv("ALEXNET_NP_MIRROR", server.url)
        yield server


def cached():
    return [path.name for path in weights.cache_folder().iterdir()]


FAULTS = {503: "503", 429: "429", "cut": "broke off", "hang up": "broke off", "hash": "wrong hash"}


def test_it_downloads_once_with_progress(mirror, host, capsys):
    for _ in range(2):
        model = alexnet_np.load("caffenet").model
        assert (model.name, model.source) == ("caffenet", "caffenet")
        assert model.sha256 == weights.FILES["caffenet"][1]
    assert (mirror.requests, host.requests) == (1, 0)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_is_retried(host, pauses, small_file, fault):
    host.faults = [fault]
    assert weights.fetch("caffenet").read_bytes() == small_file.read_bytes()
    assert (host.requests, pauses, len(cached())) == (2, [1], 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_mirror_that_keeps_failing_gives_way_to_the_host(mirror, host, pauses, small_file, fault):
    mirror.faults = [fault] * 9
    assert weights.fetch("caffenet").read_bytes() == small_file.read_bytes()
    assert (mirror.requests, host.requests, pauses, len(cached())) == (3, 1, [1, 2], 1)


@pytest.mark.parametrize(("fault", "words"), FAULTS.items())
def test_when_every_source_fails_nothing_is_left_and_each_cause_is_named(
    mirror, host, fault, words
):
    mirror.faults, host.faults = [404], [fault] * 3
    with pytest.raises(weights.DownloadError, match=f"404.*; .*{words}.*--weights FILE"):
        weights.fetch("caffenet")
    assert (mirror.requests, host.requests, cached()) == (1, 3, [])
    assert weights.fetch("caffenet").exists()


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("closed port", "refused"),
        ("silent port", "no answer"),
        ("unknown name", "not known"),
        ("silent DNS", "no answer"),
    ],
)
def test_an_unreachable_host_is_asked_once(host, pauses, monkeypatch, trouble, words):
    finished = threading.Event()

    def look_up(*_):
        if trouble == "silent DNS":
            finished.wait(60)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{port.getsockname()[1]}/")
        if trouble == "silent port":
            port.listen()
        elif trouble != "closed port":
            monkeypatch.setattr(socket, "getaddrinfo", look_up)
        if words == "no answer":
            monkeypatch.setattr(download, "_ANSWER", 0.2)
        with pytest.raises(weights.DownloadError, match=words):
            weights.fetch("caffenet")
        finished.set()
    assert (pauses, cached()) == ([], [])


def test_a_mirror_that_is_no_url_gives_way_to_the_host(host, pauses, monkeypatch):
    monkeypatch.setenv("ALEXNET_NP_MIRROR", "/my/folder")
    assert weights.fetch("caffenet").exists()
    assert (host.requests, pauses) == (1, [])


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_host(host, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(weights.DownloadError, match="cannot write to the cache"):
        weights.fetch("caffenet")
    assert host.requests == 0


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


def test_a_missing_file_and_an_unknown_name_are_explained(mirror, cli):
    assert "404" in cli("blur", "--weights", "alexnet", status=1)
    with pytest.raises(weights.WeightsError, match="one of caffenet, alexnet, resnet18"):
        weights.fetch("vgg")
