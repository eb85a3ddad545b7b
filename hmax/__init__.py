"""HMAX (Riesenhuber & Poggio, Nat Neurosci 2:1019, 1999), as their lab's code computes it."""

from .filters import BANDS, SIZES, s1_filters
from .model import HMAX
from .stages import c1, c2, s1, s2
from .view_tuned import ViewTunedUnit

__all__ = ["BANDS", "HMAX", "SIZES", "ViewTunedUnit", "c1", "c2", "s1", "s1_filters", "s2"]
