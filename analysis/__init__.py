"""Experiments on models, one to a folder, and what they share.

Each experiment is a class, whose ``measure`` runs it. ``record`` shows stimuli to a model, ``load``
opens any result, ``unit_table`` joins the measures, and ``write_report`` puts them on a page.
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
        "report.columns": ["unit_table"],
        "report.viewing": ["add_measures", "show", "write_report"],
        "results.netcdf": ["load"],
        "running.protocol": ["check_model"],
        "studies.sweep": ["Sweep"],
    },
)
