"""Experiments on models, one to a folder, and what they share.

``record`` shows stimuli to a model, ``load`` opens any result, and ``check_model`` tries an outside
model against the protocol.
"""

import lazy_loader

from alexnet_np.shadowing import require_ours

from .registry import EXPERIMENTS

require_ours("hmax", "stimuli", "weights")

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=[entry.folder for entry in EXPERIMENTS],
    submod_attrs={
        "recording": ["record"],
        "results.netcdf": ["load"],
        "running.protocol": ["check_model"],
    },
)
