"""The export command."""

from __future__ import annotations

from argparse import Namespace

import stimuli
from stimuli import textures

from .. import colour


def run_export(args: Namespace) -> None:
    if args.set == "shapes":
        colours = {
            n: colour.parse(getattr(args, n))
            for n in ("foreground", "background")
            if getattr(args, n)
        }
        chosen = stimuli.shape_set(args.size, args.blurs or stimuli.BLURS, **colours)
    elif args.set == "boundary":
        options = {n: getattr(args, n) for n in textures.OPTIONS}
        chosen = stimuli.boundary_set(args.field, **options)
    else:
        tiles = (
            stimuli.read_silhouettes(args.shapes)[1]
            if args.shapes
            else stimuli.random_tiles(args.seed)
        )
        chosen = stimuli.figure_ground_displays(tiles, args.frame)
    mapping = stimuli.export(chosen, args.folder, bits=args.bits)
    print(f"Wrote {len(chosen):,} PNG files and stimuli.csv to {args.folder}.")
    print(
        f"The value 0 is grey {mapping.grey_at_zero} of 255, and {mapping.value_at_white} is white:"
        f" a gain of {mapping.gain:.3f}, so that nothing clips."
    )
