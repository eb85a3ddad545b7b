"""What a paper claims, beside what was measured."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

REPRODUCES, DIFFERS, NOT_RUN, NOT_JUDGED = "reproduces", "differs", "not run", "not judged"


class Paper(NamedTuple):
    """The heading under which claims stand, and a note on how they are judged.

    ``commands``, such as "blur --size 31", measure its claims when run in one new folder.
    """

    title: str
    note: str = ""
    commands: tuple[str, ...] = ()


class Claim(NamedTuple):
    """One claim. It starts as not run, for a ``reason``. It may need other ``commands``."""

    source: Paper
    claim: str
    paper: str
    measured: str = ""
    verdict: str = NOT_RUN
    reason: str = ""
    commands: tuple[str, ...] = ()

    def judged(self, measured: object, agrees: bool, as_stated: bool = True) -> Claim:
        """The claim with its verdict. It is not judged unless the settings were ``as_stated``."""
        verdict = REPRODUCES if agrees else DIFFERS
        return self._replace(measured=text(measured), verdict=verdict if as_stated else NOT_JUDGED)


def absent(study: str) -> str:
    """The reason of a claim whose study has no result."""
    return f"This folder holds no {study}."


def text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return str(value)


def lines(claims: Iterable[Claim]) -> Iterator[str]:
    """Claims as a command prints them. Nothing is said if none was run."""
    every = list(claims)
    run = [claim for claim in every if claim.verdict != NOT_RUN]
    for claim in run:
        yield f"  {claim.verdict:<11} {claim.claim}: {claim.measured} (paper: {claim.paper})"
    if run and (missing := [claim for claim in every if claim.verdict == NOT_RUN]):
        subjects = dict.fromkeys(claim.claim.split(":")[0].split(",")[0] for claim in missing)
        yield f"  {NOT_RUN:<11} {len(missing)} claims on {', '.join(subjects)}"
