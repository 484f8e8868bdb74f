"""Judging what the server says of each tag, and how long it takes to say it."""

from collections.abc import Iterator, Sequence

import numpy as np

from lagwatch.runtime.opcua.failures import node_fault
from lagwatch.runtime.reading import FIRST_NOT_GOOD
from lagwatch.shared_format import Model
from lagwatch.tools.commissioning.findings import Finding
from lagwatch.tools.commissioning.units import same_unit
from lagwatch.tools.commissioning.watching import Watch


def judge_quality(watch: Watch, labelled_nodes: Sequence[tuple[str, str]]) -> list[Finding]:
    findings = []
    statuses = watch.statuses([node for _, node in labelled_nodes])
    for (tag, node), codes in zip(labelled_nodes, statuses.T, strict=True):
        if len(bad := codes[codes >= FIRST_NOT_GOOD]):
            cause, advice = node_fault(int(bad[-1]))
            detail = f"{tag} ({node}) {cause} in {len(bad)} of {len(codes)} reads"
            findings.append(
                Finding("tags", "fail" if len(bad) > len(codes) / 4 else "warn", detail, advice, (tag,))
            )
    return findings or [
        Finding("tags", "pass", f"{len(labelled_nodes)} nodes are numeric and of good quality")
    ]


def judge_units(model: Model, server_units: Sequence[str]) -> Iterator[Finding]:
    """Labels are often wrong or spelt oddly, so only the values can make this a failure."""
    for column, unit in zip(model.used, server_units, strict=True):
        tag, trained = model.columns[column], model.units[column]
        if not same_unit(trained, unit):
            detail = f"{tag} is in {unit} on the server, and was in {trained} in training"
            yield Finding("units", "warn", detail, "Make sure that the config has the right node.", (tag,))


def judge_read_time(watch: Watch) -> Finding:
    usual, worst = float(np.median(watch.read_seconds)), max(watch.read_seconds)
    detail = f"{usual * 1000:.3g} ms, at worst {worst * 1000:.3g} ms, of a period of {watch.period:g} s"
    advice = (
        "A read that outlasts the period loses a sample. Train with a longer --period, or read fewer tags."
    )
    if usual > 0.8 * watch.period:
        return Finding("read time", "fail", detail, advice)
    if usual > watch.period / 2 or worst > watch.period:
        return Finding("read time", "warn", detail, advice)
    return Finding("read time", "pass", detail)
