"""A monitor's variables: their types, and their value and quality for a result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from asyncua import ua

from lagwatch.runtime.outputs.payloads import top_tag
from lagwatch.runtime.records import Result
from lagwatch.shared_format.clock import to_datetime
from lagwatch.shared_format.results import SCORED, Status

Codes, Type = ua.StatusCodes, ua.VariantType

_QUALITY_OF_STATISTICS: dict[int, int] = {
    Status.OK: Codes.Good,
    Status.DEGRADED: Codes.UncertainSubNormal,
    Status.WARMING: Codes.BadWaitingForInitialData,
    Status.INVALID: Codes.BadNoData,
    Status.SUPPRESSED: Codes.BadOutOfService,
}


def statistics_quality(result: Result) -> int:
    return _QUALITY_OF_STATISTICS[result.code]


def _alarm_quality(result: Result) -> int:
    """Without data an active alarm must stay readable, and an inactive one must not read as all clear."""
    if result.code in SCORED or result.code == Status.SUPPRESSED:
        return Codes.Good
    return Codes.UncertainLastUsableValue if result.alarm else statistics_quality(result)


class Variable(NamedTuple):
    type: ua.VariantType
    read: Callable[[Result], Any]
    quality: Callable[[Result], int] = lambda _: Codes.Good
    is_list: bool = False

    def data_value(self, result: Result | None) -> ua.DataValue:
        if result is None:
            return ua.DataValue(StatusCode=ua.StatusCode(Codes.BadWaitingForInitialData))
        status = ua.StatusCode(self.quality(result))
        value = ua.Variant() if status.is_bad() else ua.Variant(self.read(result), self.type)
        return ua.DataValue(value, status, to_datetime(result.time))


VARIABLES = {
    "Status": Variable(Type.String, lambda result: result.status),
    "StatusCode": Variable(Type.Int32, lambda result: result.code),
    "Reason": Variable(Type.String, lambda result: result.reason),
    "Alarm": Variable(Type.Boolean, lambda result: result.alarm, _alarm_quality),
    "Exceeds": Variable(Type.Boolean, lambda result: result.exceeds, statistics_quality),
    "T2": Variable(Type.Double, lambda result: result.t2, statistics_quality),
    "SPE": Variable(Type.Double, lambda result: result.spe, statistics_quality),
    "T2Limit": Variable(Type.Double, lambda result: result.t2_limit),
    "SPELimit": Variable(Type.Double, lambda result: result.spe_limit),
    "TopTag": Variable(Type.String, lambda result: top_tag(result.top_tags), statistics_quality),
    "TopTags": Variable(
        Type.String, lambda result: [blame.tag for blame in result.top_tags], statistics_quality, True
    ),
    "TopShares": Variable(
        Type.Double, lambda result: [blame.share for blame in result.top_tags], statistics_quality, True
    ),
    "MissingTags": Variable(Type.String, lambda result: list(result.missing), is_list=True),
}
