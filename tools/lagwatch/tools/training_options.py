"""The command-line form of the trainer's settings. Their defaults and checks live with the trainer."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lagwatch.trainer import Settings


def add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to train on (a time is ISO 8601; both ends count)").add_argument
    add("--from", dest="start", metavar="TIME", help="the first sample to use")
    add("--to", dest="end", metavar="TIME", help="the last sample to use; a bare date includes that day")
    add("--exclude", action="extend", nargs="+", metavar="WHAT", help="tags, or periods FROM..TO")
    add("--keep", action="extend", nargs="+", metavar="TAG", help="use these though screening would not")
    add("--fault", dest="faults", action="extend", nargs="+", metavar="FROM..TO", help="known faults")

    add = parser.add_argument_group("the model").add_argument
    add("--method", metavar="NAME", help="predictive (default) or classic")
    add("--lags", type=_number, help="a number or auto (default); classic also: autocorrelation, sweep")
    add("--components", type=_number, help="a number, a share of the variance (default: 90%%), elbow or cv")
    add("--alpha", type=_number, help="the share of normal samples over a limit (default: 0.01)")
    add("--scaling", help="classic: standard (default) or center")
    add("--limits", help="classic: cv (default), chi2, f, percentile or kde")
    add("--model-version", metavar="TEXT", help="your label for this model (default: 1)")

    add = parser.add_argument_group("the alarm").add_argument
    add("--on-delay", type=_number, metavar="N", help="samples over a limit that raise it (default: 5)")
    add("--off-delay", type=_number, metavar="N", help="samples back under that clear it (default: 10)")
    add("--deadband", type=_number, metavar="SHARE", help="how far under the limits (default: up to 10%%)")
    add("--max-missing", type=_number, metavar="SHARE", help="of tags that may be estimated (default: 20%%)")


def training_settings(args: argparse.Namespace) -> Settings:
    from lagwatch.trainer import Settings

    return Settings.of(**{name: getattr(args, name) for name in Settings.__struct_fields__})


def _number(text: str) -> int | float | str:
    """Anything else is left for the settings to accept as a rule's name or to refuse."""
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return text
