"""The command line: the parser's frame, and the commands that are not experiments."""

from .frame import main

__all__ = ["main"]
