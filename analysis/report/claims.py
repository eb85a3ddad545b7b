"""What a paper claims, beside what was measured."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

REPRODUCES, DIFFERS, NOT_RUN, NOT_JUDGED = "reproduces", "differs", "not run", "not judged"
#: Weaker kinds of agreement. Our threshold was chosen on the paper's own figure; or our values
#: spread so widely that the paper's lies among them.
CALIBRATED, CONSISTENT = "calibrated", "consistent"


class Paper(NamedTuple):
    """The heading under which claims stand, and a note on how they are judged.

    ``commands``, such as "blur --size 31", measure its claims when run in one new folder.
    ``figure`` is the name of the figure that shows them.
    """

    title: str
    note: str = ""
    commands: tuple[str, ...] = ()
    figure: str = ""


class Claim(NamedTuple):
    """One claim, with the ``rule`` by which a measurement agrees with it.

    It starts as not run. ``reason`` says why it was not run, or not judged. It may need other
    ``commands`` than its paper's, and have another ``figure``. The report links it to that, and
    to the ``units`` that it names, such as "conv2:118".
    """

    source: Paper
    claim: str
    paper: str
    measured: str = ""
    verdict: str = NOT_RUN
    reason: str = ""
    commands: tuple[str, ...] = ()
    rule: str = ""
    figure: str = ""
    units: tuple[str, ...] = ()

    def judged(
        self, measured: object, agrees: bool, *, unless: str = "", agreement: str = REPRODUCES
    ) -> Claim:
        """The claim with its verdict. ``unless`` is any reason for which it cannot be judged."""
        assert self.rule, "a verdict needs a rule"
        verdict = NOT_JUDGED if unless else agreement if agrees else DIFFERS
        return self._replace(measured=text(measured), verdict=verdict, reason=unless)


def other_settings(stated: Mapping[str, object], used: Mapping[str, object]) -> str:
    """The reason not to judge a run whose settings are not the stated ones; empty if they are."""
    changed = [f"{name} {text(value)}" for name, value in stated.items() if used[name] != value]
    return f"It is judged only with these settings: {'; '.join(changed)}." if changed else ""


def named(layer: str, units: Iterable[int]) -> tuple[str, ...]:
    """Units of one layer, as a claim holds them."""
    return tuple(f"{layer}:{unit}" for unit in units)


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
        yield f"  {'':<11}   {claim.reason or f'rule: {claim.rule}'}"
    if run and (missing := [claim for claim in every if claim.verdict == NOT_RUN]):
        subjects = dict.fromkeys(claim.claim.split(":")[0].split(",")[0] for claim in missing)
        count = f"{len(missing)} claims" if len(missing) > 1 else "1 claim"
        yield f"  {NOT_RUN:<11} {count} on {', '.join(subjects)}"
