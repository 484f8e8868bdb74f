"""Whether 04/03/2025 is in March or April. Only proof settles it."""

import re
from collections.abc import Sequence

from lagwatch.shared_format.clock import DAY, format_instant
from lagwatch.shared_format.errors import InputError
from lagwatch.trainer.history.cells.days import ORDERS, Day


def possible_orders(days: Sequence[Day]) -> list[str]:
    """The orders of day, month and year that fit every date of a file."""
    orders = [order for order in ORDERS if all(order in day.readings for day in days)]
    if not orders:
        examples = {next(day.text for day in days if order not in day.readings) for order in ORDERS[:2]}
        raise InputError(
            f"the dates {' and '.join(map(repr, sorted(examples)))} put day and month in different orders; "
            "export them in one format, without passing through a spreadsheet"
        )
    open_days = _open_days(days, orders)
    if not open_days:
        return orders
    if "ymd" in orders and not _may_be_year_first(open_days, orders):
        orders.remove("ymd")
    # No country writes the month first with dots.
    if {"dmy", "mdy"} <= set(orders) and all(re.search(r"\d\. ?\d+\. ?\d", day.text) for day in open_days):
        orders.remove("mdy")
    return orders


def _open_days(days: Sequence[Day], orders: Sequence[str]) -> list[Day]:
    return [day for day in days if len({day.readings[order] for order in orders}) > 1]


def _may_be_year_first(days: Sequence[Day], orders: Sequence[str]) -> bool:
    """A short year comes last, unless the date has dashes or the rows would then lie years apart."""
    spans = {
        order: max(day.readings[order] for day in days) - min(day.readings[order] for day in days)
        for order in orders
    }
    return "-" in days[0].text or all(spans["ymd"] < spans[order] for order in orders if order != "ymd")


def choose_order(days: Sequence[Day], proven: set[str]) -> str:
    """`proven` has the orders that the other files of the same job can only be in."""
    orders = possible_orders(days)
    open_days = _open_days(days, orders)
    if not open_days:
        return orders[0]
    if len(proven) == 1 and proven <= set(orders):
        return next(iter(proven))
    day = open_days[0]
    dates = sorted({format_instant(day.readings[order] * DAY)[:10] for order in orders})
    raise InputError(
        f"the date {day.text!r} may be {' or '.join(dates)}, and no other row tells day from month; give "
        f"--time-format {' or '.join(orders)}, or a whole format such as '%d/%m/%Y %H:%M'"
    )
