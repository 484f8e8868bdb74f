"""Checks made on a command's output files before the long work starts."""

from collections.abc import Iterable
from pathlib import Path

from lagwatch.shared_format import InputError


def check_destinations(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = {path.resolve(): "an input" for path in inputs}
    for output in filter(None, outputs):
        if (place := output.resolve()) in taken:
            raise InputError(f"{output} is {taken[place]} of this command; choose another name to write to")
        if place.is_dir():
            raise InputError(f"{output} is a folder; give a file name")
        if not place.parent.is_dir():
            raise InputError(f"cannot write {output}: the folder {output.parent} does not exist")
        taken[place] = "another output"
