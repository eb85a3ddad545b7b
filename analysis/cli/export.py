"""The ``export`` command."""

from __future__ import annotations

from typing import Any

import stimuli

from .options import DestinationOptions


def run(own: Any, options: DestinationOptions) -> None:
    """``own`` is an experiment's ``ExportOptions``."""
    chosen = own.stimulus_set()
    mapping = stimuli.export(chosen, options.folder, bits=options.bits)
    print(f"Wrote {len(chosen):,} PNG files and stimuli.csv to {options.folder}.")
    print(
        f"The value 0 is grey {mapping.grey_at_zero} of 255, and {mapping.value_at_white} is white:"
        f" a gain of {mapping.gain:.3f}, so that nothing clips."
    )
