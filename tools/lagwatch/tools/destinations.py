"""Checks made on a command's output files before the long work starts."""

from collections.abc import Iterable
from pathlib import Path

from lagwatch.shared_format import InputError
from lagwatch.shared_format.model_file import OPENING
from lagwatch.shared_format.paths import is_present

_KINDS = {
    ".lwm": ("a model", OPENING),
    ".html": ("a report", b"<!doctype html"),
    ".csv": ("a table of scores", b"time,status,t2"),
}
# Programs that open such names would call the file damaged.
_NEVER_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".pdf", ".docx", ".gz", ".zip")


def check_destinations(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = {path.resolve(): "an input" for path in inputs}
    for output in filter(None, outputs):
        if (place := output.resolve()) in taken:
            raise InputError(f"{output} is {taken[place]} of this command; choose another name to write to")
        if is_present(place) and place.is_dir():
            raise InputError(f"{output} is a folder; give a file name")
        if not place.parent.is_dir():
            raise InputError(f"cannot write {output}: the folder {output.parent} does not exist")
        taken[place] = "another output"


def refuse_misleading_name(output: Path, kind: str, suffix: str) -> None:
    if output.suffix.lower() in _NEVER_WRITTEN:
        raise InputError(
            f"lagwatch cannot write {kind} as {output.suffix}; name it {output.with_suffix(suffix)}"
        )


def refuse_other_kind(output: Path | None, suffix: str) -> None:
    """A rerun replaces its output, but a slip such as `train -o jan.csv feb.csv` must not cost a file."""
    kind, opening = _KINDS[suffix]
    if output is not None and not output.exists():
        refuse_misleading_name(output, kind, suffix)
    if output is None or not output.is_file():
        return
    with output.open("rb") as file:
        start = file.read(2**16)
    # History is CSV too, so that name does not show that a table in it may go.
    is_named_so = output.suffix.lower() == suffix and (suffix != ".csv" or start.count(b"\n") < 3)
    if start and not start.startswith(opening) and not is_named_so:
        raise InputError(f"{output} exists and is not {kind}; choose another name to write to")
