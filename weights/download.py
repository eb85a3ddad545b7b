"""Caffe's published files: fetched once, checked against their hashes, and kept in the cache."""

from __future__ import annotations

import hashlib
import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import DownloadError

HOST = "http://dl.caffe.berkeleyvision.org/"
#: For each name, the file on Caffe's host and its SHA-256.
FILES = {
    "caffenet": (
        "bvlc_reference_caffenet.caffemodel",
        "472d4a06035497b180636d8a82667129960371375bd10fcb6df5c6c7631f25e0",
    ),
    "alexnet": (
        "bvlc_alexnet.caffemodel",
        "4bff209a9837298157915ef50a4831a59636a6ca1a6b8ebacd990c3a5f3053e0",
    ),
    "labels": (
        "caffe_ilsvrc12.tar.gz",
        "e35c0c1994a21f7d8ed49d01881ce17ab766743d3b0372cdc0183ff4d0dfc491",
    ),
}
# In seconds: to connect, from looking up the host to its answer, and to wait for more data.
_CONNECT, _ANSWER, _MORE_DATA = 4, 6, 20
_PAUSES = 1, 2  # before each further try of one source
_BUSY = 408, 429  # statuses that, like those from 500 on, may pass


class _Failed(Exception):
    """One try at one source failed. Another may work."""


class _Hopeless(_Failed):
    """The source cannot be reached, or does not have the file."""


def cache_folder() -> Path:
    """The folder for downloads and compiled code: ``ALEXNET_NP_CACHE``, or the default."""
    return Path(os.path.expanduser(os.environ.get("ALEXNET_NP_CACHE") or "~/.cache/alexnet-np"))


def is_offline() -> bool:
    """Whether ``ALEXNET_NP_OFFLINE`` forbids every download."""
    return os.environ.get("ALEXNET_NP_OFFLINE", "0") not in ("", "0")


def has_hash(path: Path, sha256: str) -> bool:
    """Whether there is such a file, whole."""
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def cached(name: str) -> Path | None:
    """The copy of one of FILES in the cache, if it is there and whole."""
    file, sha256 = FILES[name]
    return cache_folder() / file if has_hash(cache_folder() / file, sha256) else None


def download(name: str) -> Path:
    """Bring one of FILES into the cache, from ``ALEXNET_NP_MIRROR`` or else from Caffe's host.

    A source that is busy, breaks off or sends other bytes gets three tries. One that cannot be
    reached gets one. A DownloadError gives the causes alone.
    """
    file, sha256 = FILES[name]
    path = cache_folder() / file
    if is_offline():
        damaged = ", and the cached copy has the wrong hash" if path.exists() else ""
        raise DownloadError(f"ALEXNET_NP_OFFLINE is set{damaged}")
    sources = os.environ.get("ALEXNET_NP_MIRROR") or HOST, HOST
    causes = []
    for source in dict.fromkeys(base.rstrip("/") for base in sources):
        try:
            _retrieve_patiently(f"{source}/{file}", sha256, path)
        except _Failed as error:
            causes.append(f"{source} {error}")
        except OSError as error:  # our own disk, which no mirror would mend
            raise DownloadError(f"cannot write to the cache ({error})") from error
        else:
            return path
    raise DownloadError("; ".join(causes))


def _retrieve_patiently(url: str, sha256: str, path: Path) -> None:
    for pause in _PAUSES:
        try:
            return _retrieve(url, sha256, path)
        except _Hopeless:
            raise
        except _Failed as error:
            logging.getLogger("alexnet_np").warning(f"{url} {error}; trying again in {pause} s.")
            time.sleep(pause)
    return _retrieve(url, sha256, path)


def _retrieve(url: str, sha256: str, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:  # pooch downloads beside the target, and renames only after the hash has matched
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=_download)
    except ValueError as error:
        raise _Failed("sent a file with the wrong hash") from error


def _download(url: str, output_file: Any, *_: Any, **__: Any) -> None:
    import requests
    from tqdm import tqdm

    with _answer(url) as response:
        status = response.status_code
        if not response.ok:
            kind = _Failed if status >= 500 or status in _BUSY else _Hopeless
            raise kind(f"answered {status} {response.reason}")
        progress = tqdm(total=response.raw.length_remaining, unit="B", unit_scale=True, ncols=79)
        try:
            with progress, open(output_file, "wb") as file:
                for chunk in response.iter_content(1 << 16):
                    progress.update(file.write(chunk))
        except requests.RequestException as error:
            raise _Failed(f"broke off ({root_cause(error)})") from error


def _answer(url: str) -> Any:
    """The start of the response."""
    import requests
    from urllib3.exceptions import ProtocolError

    try:
        return promptly(lambda: requests.get(url, stream=True, timeout=(_CONNECT, _MORE_DATA)))
    except TimeoutError as error:
        raise _Hopeless(str(error)) from None
    except Exception as error:
        if isinstance(error.__context__, ProtocolError):  # it was reached, and hung up
            raise _Failed(f"broke off ({root_cause(error)})") from error
        raise _Hopeless(f"cannot be reached ({root_cause(error)})") from error


def promptly(ask: Callable[[], Any]) -> Any:
    """A host's answer, or TimeoutError. It is awaited in a thread, as no timeout covers DNS."""
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run() -> None:
        try:
            answers.put(ask())
        except Exception as error:
            answers.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        answer = answers.get(timeout=_ANSWER)
    except queue.Empty:
        answer = TimeoutError(f"gave no answer in {_ANSWER} s")
    if isinstance(answer, Exception):
        raise answer
    return answer


def root_cause(error: BaseException) -> BaseException:
    """The first error of a chain, which has the plainest words."""
    cause = error.__cause__ or error.__context__
    return root_cause(cause) if cause else error
