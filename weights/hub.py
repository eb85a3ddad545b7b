"""Files on the Hugging Face hub: pinned, checked, and kept in huggingface_hub's own cache."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from .download import has_hash, is_offline, promptly, root_cause
from .errors import DownloadError

_TRIES = 2  # at a file with the wrong hash; huggingface_hub itself retries a busy or broken line


class HubFile(NamedTuple):
    repository: str
    revision: str
    file: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"


HUB_FILES = {
    "resnet18": HubFile(
        "timm/resnet18.tv_in1k", "bbd144b3e5565108aad885f145491d11bc6ce807", "model.safetensors",
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    ),
    "resnet50": HubFile(
        "timm/resnet50.tv_in1k", "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa", "model.safetensors",
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
    ),
    "vgg16": HubFile(
        "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "model.safetensors",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "hub-labels": HubFile(
        "microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", "config.json",
        "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
    ),
}  # fmt: skip


def cached(wanted: HubFile) -> Path | None:
    """The copy in the cache, if it is there and whole."""
    path = _in_cache(wanted)
    return path if path and has_hash(path, wanted.sha256) else None


def download(wanted: HubFile) -> Path:
    """Bring a file into the cache. A DownloadError gives the cause alone."""
    from huggingface_hub import constants, get_session, hf_hub_download

    damaged = _in_cache(wanted) is not None
    if is_offline() or constants.HF_HUB_OFFLINE:
        switch = "ALEXNET_NP_OFFLINE" if is_offline() else "HF_HUB_OFFLINE"
        copy = ", and the cached copy has the wrong hash" if damaged else ""
        raise DownloadError(f"{switch} is set{copy}")
    hub, session = constants.ENDPOINT, get_session()
    try:  # Any answer will do. Without one, huggingface_hub would go on trying for minutes.
        promptly(lambda: session.head(hub, follow_redirects=False))
    except Exception as error:
        raise DownloadError(f"{hub} cannot be reached ({root_cause(error)})") from error
    for _ in range(_TRIES):
        try:
            path = Path(
                hf_hub_download(
                    wanted.repository, wanted.file, revision=wanted.revision, token=False,
                    force_download=damaged,
                )
            )  # fmt: skip
        except Exception as error:  # its own kinds, its HTTP client's, and the disk's
            cause = str(root_cause(error)).partition("\n")[0]
            raise DownloadError(f"the transfer from {hub} failed ({cause})") from error
        if has_hash(path, wanted.sha256):
            return path
        for bad in path.resolve(), path:
            bad.unlink(missing_ok=True)
    raise DownloadError(f"{hub} sent a file with the wrong hash")


def _in_cache(wanted: HubFile) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(wanted.repository, wanted.file, revision=wanted.revision)
    return Path(path) if isinstance(path, str) else None
