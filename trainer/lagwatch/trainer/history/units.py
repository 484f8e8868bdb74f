"""Engineering units: which spellings are one unit, and whether a history is in a model's."""

import re
import unicodedata

import numpy as np

from lagwatch.shared_format.errors import InputError
from lagwatch.shared_format.model import Model
from lagwatch.trainer.history.table import History


def unit_key(unit: str) -> str:
    """The same for degC, °C and deg. C."""
    plain = unicodedata.normalize("NFKC", unit).casefold()
    return re.sub(r"[\s.°]|deg(?:rees?)?", "", plain).replace("/hr", "/h")


def check_units(history: History, model: Model) -> list[str]:
    """Warnings. Another name alone may be a spelling, as tph for t/h; with other values too it is refused."""
    warnings = []
    for column, low, high in zip(model.used, model.profile.low, model.profile.high, strict=True):
        given, trained = history.units[column], model.units[column]
        if not given or not trained or unit_key(given) == unit_key(trained):
            continue
        mismatch = f"{model.columns[column]} is in {given} here, but the model was trained in {trained}"
        readings = (block[:, column][~np.isnan(block[:, column])] for _, block in history.blocks())
        first = next(filter(len, readings), None)
        if first is not None and not 2 * low - high <= (usual := np.median(first)) <= 2 * high - low:
            raise InputError(
                f"{mismatch}, and it reads about {usual:.4g}, not {low:.4g} to {high:.4g}; export it in "
                f"{trained}, or if the two are one unit, spell it that way in the file"
            )
        warnings.append(f"warning: {mismatch}")
    return warnings
