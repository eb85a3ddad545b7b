"""The ``export`` command."""

from __future__ import annotations

import stimuli

from ..running.exporting import Exportable
from .options import DestinationOptions


def run(exported: Exportable, options: DestinationOptions) -> None:
    chosen = options.shown(exported)
    mapping = stimuli.export(
        chosen, options.folder, bits=options.bits, blank=options.blank,
        value_at_white=options.value_at_white, gamma=options.gamma,
    )  # fmt: skip
    print(f"Wrote {len(chosen):,} PNG files and stimuli.csv to {options.folder}.")
    if options.pixels_per_degree is not None:
        side, degrees = chosen[0].shape[-1], chosen.labels["image_deg"][0]
        print(f"Each is {side} pixels wide. Show it pixel for pixel, at {degrees:.4g} degrees.")
    print(
        f"The value 0 is grey {mapping.grey_at_zero} of 255, and {mapping.value_at_white} is white:"
        f" a gain of {mapping.gain:.3f}, so that nothing clips."
    )
    if options.value_at_white is None:
        print(
            f"For the same contrast scale in another set: --value-at-white {mapping.value_at_white}"
        )
