"""The report and the unit atlas: one page that opens from disk."""

from .page import build

__all__ = ["build"]
