"""Numbers as spreadsheets in other countries write them."""

from __future__ import annotations

import re

from .errors import ImageError
from .labels import MISSING

# Full-width digits and signs, and the typographic minus.
_ASCII = {0xFEE0 + ord(sign): sign for sign in "0123456789+-.,"} | {0x2212: "-"}
_EXPONENT = r"([eE][+-]?[0-9]+)?"
_POINT = re.compile(rf"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}")
_COMMA = re.compile(rf"[+-]?[0-9]+,[0-9]+{_EXPONENT}")
#: 1,250 or 1.250: a decimal in one country, and thousands in another.
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_FORMATTED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}([.,'\s][0-9]{3})+([.,][0-9]+)?|\([0-9][0-9.,]*\)|[0-9][0-9.,]*-"
)


def in_plain_notation(
    columns: dict[str, list[str]], separator: str, where: object
) -> dict[str, list[str]]:
    """Rewrite the columns of numbers with decimal points, and refuse one that reads two ways."""
    numeric = {}
    for name, cells in columns.items():
        spelled = {cell: cell.translate(_ASCII) for cell in set(cells) - MISSING}
        if _holds_numbers(set(spelled.values()), separator):
            numeric[name] = spelled
    numbers = {number for spelled in numeric.values() for number in spelled.values()}
    sure = [number for number in numbers if not _EITHER.fullmatch(number)]
    commas = any(map(_COMMA.fullmatch, sure))
    points = any("." in number and _POINT.fullmatch(number) for number in sure)
    if separator == ";" and not points and any(map(_COMMA.fullmatch, numbers)):
        commas = True
    converted = dict(columns)
    for name, spelled in numeric.items():
        has_whole_numbers = any(number.lstrip("+-").isdigit() for number in spelled.values())
        for cell, number in sorted(spelled.items()):
            if _EITHER.fullmatch(number):
                # Where points mark thousands, tables are not saved with commas between cells.
                is_decimal_point = points or (separator == "," and not commas)
                is_decimal_point |= not commas and separator != ";" and not has_whole_numbers
                clear = (commas and not points) if "," in number else is_decimal_point
            else:
                clear = bool(_POINT.fullmatch(number) or _COMMA.fullmatch(number))
            if not clear:
                raise ImageError(
                    f"{where}: {cell!r} under {name!r} can be read in several ways. Write numbers"
                    " as in -1250.5, or put an apostrophe before a label that is text"
                )
        converted[name] = [spelled.get(cell, cell).replace(",", ".") for cell in columns[name]]
    return converted


def _holds_numbers(cells: set[str], separator: str) -> bool:
    others = [cell for cell in cells if not _POINT.fullmatch(cell)]
    if not all(_COMMA.fullmatch(cell) or _FORMATTED.fullmatch(cell) for cell in others):
        return False
    if len(others) < len(cells):
        return True
    # With no plain number beside them, "10,20" between commas and "(1)" are likelier to be text.
    decimals = [cell for cell in others if _COMMA.fullmatch(cell)]
    return any(separator != "," or cell.lstrip("+-").startswith("0,") for cell in decimals)
