"""What kind of weights a file holds, and reading it while its hash is made."""

from __future__ import annotations

import hashlib
import mmap
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .assembly import Contents
from .caffemodel import read_caffe
from .errors import WeightsError
from .onnx_file import read_onnx
from .pickles import conversion_advice
from .preprocessing import Preprocessing
from .state_dict import read_state_dict
from .twin_file import KEY, read_twin

_LARGEST_MESSAGE = 2**31 - 1  # protobuf's own limit
_SAFETENSORS = rb"(?s).{4}\0{4}\{"  # the header's length, and its start
_ONNX = rb"\x08"  # ir_version; a .caffemodel has no number in its first field
_PICKLE = rb"\x80[\x02-\x05]|(?s:PK\x03\x04.*data\.pkl)"
_IMPOSTORS = {
    rb"\Z": "is empty",
    rb"version https://git-lfs": "is a Git LFS pointer, not the weights: run `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml)": "is an HTML page, not the weights:"
    " the download probably failed",
    rb"(\xef\xbb\xbf)?\s*(#[ -~]*\s*)*(name\s*:|input\s*:|layers?\s*\{|net\s*:)": "is a prototxt,"
    " which holds no weights: give the .caffemodel",
    rb"\x89HDF": "is an HDF5 file, which is not supported: give a binary .caffemodel, or ONNX",
    rb"PK\x03\x04|\x1f\x8b": "is an archive: give the .caffemodel, .safetensors or .onnx in it",
}


def read_file(
    path: Path, stated: Preprocessing | None, sha256: str | None = None
) -> tuple[Contents, str]:
    """A file's network and the file's hash, which is made here unless it is a published one."""
    try:
        before = path.stat()
        kind = _kind(path)
        if kind == "twin":  # its checksum shows whether it changed meanwhile
            if stated:
                raise WeightsError("is a twin, which brings its own preprocessing: state none")
            return read_twin(path)
        if kind != ".safetensors" and before.st_size > _LARGEST_MESSAGE:
            raise WeightsError(f"is larger than 2 GiB, the limit of a {kind}")
        with ThreadPoolExecutor(1) as hasher:  # it takes as long as parsing, and frees the GIL
            digest = hasher.submit(lambda: sha256 or _hash(path))
            if kind == ".safetensors":
                contents = read_state_dict(path, stated, published=sha256 is not None)
            elif kind == ".onnx":
                contents = read_onnx(path, stated)
            else:
                contents = read_caffe(path, stated, digest.result)
        after = path.stat()
        if (after.st_mtime_ns, after.st_size) != (before.st_mtime_ns, before.st_size):
            raise WeightsError("changed while it was being read")  # so the hash is of other bytes
        return contents, digest.result()
    except OSError as error:
        raise WeightsError(f"cannot read the weights {path}: {error.strerror or error}") from error
    except WeightsError as error:
        raise WeightsError(f"{path} {error}") from None


def _hash(path: Path) -> str:
    """In one call: read in pieces, it would wait for the GIL while protobuf parses."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return hashlib.sha256(content).hexdigest()


def _kind(path: Path) -> str:
    """By content first, as a link into a cache leads to a file without an ending."""
    with open(path, "rb") as file:
        start = file.read(4096)
    if re.match(_SAFETENSORS, start):
        return "twin" if f'"{KEY}"'.encode() in start else ".safetensors"
    if re.match(_PICKLE, start):
        raise WeightsError(conversion_advice(path))
    for pattern, cause in _IMPOSTORS.items():
        if re.match(pattern, start):
            raise WeightsError(cause)
    if path.suffix.lower() in (".safetensors", ".caffemodel"):
        return path.suffix.lower()
    return ".onnx" if re.match(_ONNX, start) or path.suffix.lower() == ".onnx" else ".caffemodel"
