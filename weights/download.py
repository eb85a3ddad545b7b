"""Caffe's published files: fetched once, checked against their hashes, and kept in the cache."""

from __future__ import annotations

import logging
import os
import queue
import tarfile
import threading
import time
from pathlib import Path
from typing import Any

from .errors import DownloadError, WeightsError

HOST = "http://dl.caffe.berkeleyvision.org/"
#: Name: (file, SHA-256).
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


def fetch(name: str) -> Path:
    """The cached copy of a published file, downloaded first if need be.

    ``ALEXNET_NP_MIRROR`` is asked first, if it is set, and then Caffe's host. A source that is
    busy, breaks off or sends other bytes gets three tries. One that cannot be reached gets one.

    Args:
        name: "caffenet", "alexnet" or "labels".

    Returns:
        The path of a file whose SHA-256 is the published one.

    Raises:
        DownloadError: if no source gave the file, or ``ALEXNET_NP_OFFLINE`` forbids asking.
    """
    if not isinstance(name, str) or name not in FILES:
        raise WeightsError(f"expected one of {', '.join(FILES)}, got {name!r}")
    file, sha256 = FILES[name]
    path = cache_folder() / file

    def failure(cause: object) -> DownloadError:
        return DownloadError(
            f"could not download {file}: {cause}. Get it from {HOST}{file} on another machine and"
            f" put it in {path.parent}" + ("" if name == "labels" else ", or pass --weights FILE")
        )

    import pooch

    if path.is_file() and pooch.file_hash(str(path)) == sha256:
        return path
    if os.environ.get("ALEXNET_NP_OFFLINE", "0") not in ("", "0"):
        damaged = ", and the cached copy has the wrong hash" if path.exists() else ""
        raise failure(f"ALEXNET_NP_OFFLINE is set{damaged}")
    sources = os.environ.get("ALEXNET_NP_MIRROR") or HOST, HOST
    causes = []
    for source in dict.fromkeys(base.rstrip("/") for base in sources):
        try:
            _retrieve_patiently(f"{source}/{file}", sha256, path)
        except _Failed as error:
            causes.append(f"{source} {error}")
        except OSError as error:  # our own disk, which no other source would mend
            raise failure(f"cannot write to the cache ({error})") from error
        else:
            return path
    raise failure("; ".join(causes))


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
            raise _Failed(f"broke off ({_root_cause(error)})") from error


def _answer(url: str) -> Any:
    """The start of the response. It is awaited in a thread, as no timeout covers a DNS look-up."""
    import requests
    from urllib3.exceptions import ProtocolError

    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def ask() -> None:
        try:
            answers.put(requests.get(url, stream=True, timeout=(_CONNECT, _MORE_DATA)))
        except Exception as error:
            answers.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=_ANSWER)
    except queue.Empty:
        raise _Hopeless(f"gave no answer in {_ANSWER} s") from None
    if not isinstance(answer, Exception):
        return answer
    if isinstance(answer.__context__, ProtocolError):  # it was reached, and hung up
        raise _Failed(f"broke off ({_root_cause(answer)})") from answer
    raise _Hopeless(f"cannot be reached ({_root_cause(answer)})") from answer


def _root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_cause(cause) if cause else error


def class_names() -> list[str]:
    """Caffe's names for the 1,000 ImageNet classes, downloaded first if need be.

    Returns:
        A name for each unit of fc8, such as "n01440764 tench, Tinca tinca".

    Raises:
        DownloadError: as ``fetch`` does.
    """
    with tarfile.open(fetch("labels")) as archive:
        member = next(m for m in archive if Path(m.name).name == "synset_words.txt")
        file = archive.extractfile(member)
        assert file is not None
        return file.read().decode().splitlines()
