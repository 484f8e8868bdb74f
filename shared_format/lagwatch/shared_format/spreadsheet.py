"""Keeps a name in a CSV file from running as a formula when a spreadsheet opens it."""

import re

# A name that already starts with apostrophes gets one more, so that from_text undoes as_text exactly.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")


def as_text(name: str) -> str:
    return "'" + name if _FORMULA.match(name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
