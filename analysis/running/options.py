"""Options, written once as dataclasses, for Python, the command line and ``submit``.

Nothing heavy is imported here or in an experiment's ``options.py``, so ``--help`` answers at once.
"""

from __future__ import annotations

import dataclasses
import decimal
import functools
import math
import numbers
import os
import types
import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from alexnet_np.kernels.errors import InputError


@dataclass(frozen=True)
class Option:
    """What a field's type and default do not say. It goes in the field's ``Annotated``.

    Attributes:
        help: what the option means. The default is added, unless it is None or False.
        least, most: the limits of a number, or of each number in a sequence.
        choices: the values that a word may take.
        flag: its name on the command line, if that is not the field's.
        alias: a second name on the command line.
        metavar: what stands for its value in the help.
        positional: whether it is given without a flag.
        is_path: whether it may name a file, which a cluster job must find from another folder.
        is_list: whether its one word is a list between commas, so that it may be given twice.
    """

    help: str
    least: float = -math.inf
    most: float = math.inf
    choices: Sequence[object] | None = None
    flag: str | None = None
    alias: str | None = None
    metavar: str | None = None
    positional: bool = False
    is_path: bool = False
    is_list: bool = False


@dataclass(frozen=True)
class Field:
    """One option in full. ``count`` is None for one value, "+" for several, or their number."""

    name: str
    kind: type
    count: int | str | None
    default: Any
    option: Option

    @property
    def flag(self) -> str:
        return "--" + (self.option.flag or self.name.replace("_", "-"))

    @property
    def flags(self) -> list[str]:
        return [self.flag, f"--{self.option.alias}"] if self.option.alias else [self.flag]

    def checked(self, value: Any) -> Any:
        """The whole value as plain Python, if it is within the limits."""
        if value is None and self.default is None:
            return None
        if self.count is None:
            return self.checked_item(value)
        is_one = isinstance(value, str) or not isinstance(value, Iterable)
        items = tuple(map(self.checked_item, [value] if is_one else value))
        if isinstance(self.count, int) and len(items) != self.count:
            raise InputError(f"expected {self.count} values, got {len(items)}")
        if not items and self.default != ():
            raise InputError("expected at least one value")
        return items

    def checked_item(self, value: Any) -> Any:
        least, most, choices = self.option.least, self.option.most, self.option.choices
        if choices and value not in choices:
            raise InputError(f"expected one of {', '.join(map(str, choices))}, got {value!r}")
        if self.kind not in (int, float):
            return os.fspath(value) if isinstance(value, os.PathLike) else self.kind(value)
        is_number = isinstance(value, numbers.Real) and -math.inf < float(value) < math.inf
        if not (is_number and least <= value <= most and self.kind(value) == value):
            what = "a whole number" if self.kind is int else "a finite number"
            limits = f" from {least}" if least > -math.inf else ""
            limits += f" to {most}" if most < math.inf else ""
            raise InputError(f"expected {what}{limits}, got {value!r}")
        return self.kind(value)

    def joined(self, values: Sequence[Any]) -> Any:
        """The value of an option that was given one or more times. None of them is dropped."""
        if self.count == "+":
            return [item for items in values for item in items]
        if self.option.is_list:
            return ",".join(values)
        if others := [value for value in values if value != values[0]]:
            raise InputError(
                f"{self.flag} is given twice, as {values[0]} and {others[0]}: keep one"
            )
        return values[0]

    def words(self, value: Any) -> list[str]:
        """A value as the command line takes it, with any path made absolute."""
        if self.kind is bool:
            return [self.flag] if value else []
        if self.count is None and not self.option.positional:
            return [f"{self.flag}={self._word(value)}"]
        words = list(map(self._word, value if self.count else [value]))
        return words if self.option.positional else [self.flag, *words]

    def _word(self, value: Any) -> str:
        if isinstance(value, float):  # argparse would take -1e-05 for a flag
            return format(decimal.Decimal(repr(value)), "f")
        if self.option.is_path and os.path.exists(os.path.expanduser(value)):
            return os.path.abspath(os.path.expanduser(value))
        return str(value)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every set of options. Making one checks each value against its limits.

    >>> from analysis.blur.options import BlurOptions
    >>> BlurOptions(sizes=[21, 61]).words()
    ['--size', '21', '61']
    """

    def __post_init__(self) -> None:
        for field in self.fields():
            try:
                object.__setattr__(self, field.name, field.checked(getattr(self, field.name)))
            except InputError as error:
                raise InputError(f"{field.name}: {error}") from None

    @classmethod
    def fields(cls) -> list[Field]:
        kind: type = cls
        return _fields(kind)

    @classmethod
    def given(cls, keywords: dict[str, Any]) -> Self:
        """Make the options from a user's keywords. An unknown keyword is refused."""
        known = [field.name for field in cls.fields()]
        if unknown := [name for name in keywords if name not in known]:
            raise InputError(f"there is no option {unknown[0]!r}; there are {', '.join(known)}")
        return cls(**keywords)

    def values_of(self, kind: type[Options], but: type[Options] | None = None) -> dict[str, Any]:
        """As keywords, the options inherited from the class ``kind`` and not from ``but``."""
        left_out = [field.name for field in but.fields()] if but else []
        return {f.name: getattr(self, f.name) for f in kind.fields() if f.name not in left_out}

    @classmethod
    def among(cls, values: dict[str, Any]) -> Self:
        """Make the options from ``values``, ignoring any that are not options of this class."""
        return cls(**{f.name: values[f.name] for f in cls.fields() if f.name in values})

    def words(self) -> list[str]:
        """The command line that gives these options. Positional ones lead."""
        fields = sorted(self.fields(), key=lambda field: not field.option.positional)
        given = [field for field in fields if getattr(self, field.name) != field.default]
        return [word for field in given for word in field.words(getattr(self, field.name))]

    def layers_asked(self) -> Sequence[str]:
        """The layers that the user named, if any."""
        return getattr(self, "layers", None) or ()

    def refuse(self, names: Sequence[str], reason: str) -> None:
        """Stop if one of these options was given where it means nothing."""
        for field in self.fields():
            if field.name in names and getattr(self, field.name) != field.default:
                raise InputError(f"{field.flag} does not apply {reason}")


@functools.cache
def _fields(options: type) -> list[Field]:
    hints, fields = typing.get_type_hints(options, include_extras=True), []
    for field in dataclasses.fields(options):
        kind, option = typing.get_args(hints[field.name])
        if typing.get_origin(kind) in (types.UnionType, typing.Union):  # with None
            kind = typing.get_args(kind)[0]
        count: int | str | None = None
        if items := typing.get_args(kind):
            count = len(items) if typing.get_origin(kind) is tuple else "+"
            kind = items[0]
        fields.append(Field(field.name, kind, count, field.default, option))
    return fields
