"""The fast read against asyncua's own decoder."""

import asyncio
import math
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.ua.ua_binary import struct_from_binary, struct_to_binary
from hypothesis import given
from hypothesis import strategies as st

from lagwatch.runtime.config import OpcUaSettings
from lagwatch.runtime.opcua.batch import BatchReader, results_of
from lagwatch.runtime.opcua.connection import connect
from lagwatch.runtime.opcua.history import HistoryReader
from lagwatch.runtime.opcua.reply_layout import ReplyLayout
from lagwatch.shared_format.clock import to_datetime
from tests.support.plc import node

INTEGERS = {
    name: np.iinfo(kind)
    for name, kind in zip(
        ["SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64"],
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"],
        strict=True,
    )
}
NUMBERS = {
    "Boolean": st.booleans(),
    "Float": st.floats(width=32),
    "Double": st.floats(),
    **{name: st.integers(limits.min, limits.max) for name, limits in INTEGERS.items()},
}
OTHERS = [
    ua.Variant(),
    ua.Variant.from_python("12.5"),
    ua.Variant.from_python("Bad Input"),
    ua.Variant([1.0], ua.VariantType.Double),
    ua.Variant([1, 2], ua.VariantType.Int32),
    ua.Variant.from_python(datetime(2020, 1, 1, tzinfo=UTC)),
    ua.Variant.from_python(ua.LocalizedText("on")),
]
STATUSES = st.sampled_from([0, 0x0096_0000, 0x0000_0400, 0x4090_0000, 0x808C_0000, 0x8034_0000])
SHAPES = st.tuples(st.sampled_from([*NUMBERS, "other"]), st.tuples(*[st.booleans()] * 5))


@st.composite
def data_values(draw, shape):
    kind, (has_status, *has_times) = shape
    other = kind == "other"
    variant = (
        draw(st.sampled_from(OTHERS)) if other else ua.Variant(draw(NUMBERS[kind]), ua.VariantType[kind])
    )
    moment = datetime.fromtimestamp(draw(st.integers(0, 2**32)), UTC)
    times = [value if has else None for has, value in zip(has_times, [moment, moment, 7, 9], strict=True)]
    return ua.DataValue(variant, ua.StatusCode(draw(STATUSES)) if has_status else None, *times)


@st.composite
def replies(draw):
    """Several replies to one request. Most keep the shape of the one before, as real ones do."""
    shapes, encoded = draw(st.lists(SHAPES, min_size=1, max_size=8)), []
    for _ in range(4):
        if draw(st.booleans()):
            shapes[draw(st.integers(0, len(shapes) - 1))] = draw(SHAPES)
        response = ua.ReadResponse(Results=[draw(data_values(shape)) for shape in shapes])
        response.ResponseHeader.StringTable = draw(st.sampled_from([None, [], ["note"]]))
        encoded.append(struct_to_binary(response))
    return encoded


def stock(reply):
    values, statuses = [], []
    for result in struct_from_binary(ua.ReadResponse, Buffer(reply)).Results:
        value, status = result.to_python(), result.StatusCode.value if result.StatusCode else 0
        is_number = isinstance(value, int | float)
        values.append(float(value) if is_number else math.nan)
        statuses.append(status if is_number or status >> 30 else ua.StatusCodes.BadTypeMismatch)
    return np.array(values), np.array(statuses)


@given(replies())
def test_random_replies_decode_as_with_asyncua(encoded):
    layout = None
    for reply in encoded:
        values, statuses = stock(reply)
        body = results_of(Buffer(reply))
        if layout is None or not layout.fits(body):
            layout = ReplyLayout(body, len(values))
        reading = layout.decode(body, len(values))
        np.testing.assert_array_equal(reading.raw, values)
        np.testing.assert_array_equal(reading.all_statuses, statuses)
        np.testing.assert_array_equal(reading.values, np.where(statuses >> 30, np.nan, values))


@given(st.lists(st.none() | st.lists(SHAPES.flatmap(data_values), max_size=6), min_size=1, max_size=4))
def test_random_history_replies_decode_as_with_asyncua(histories):
    results = [
        ua.HistoryReadResult(
            ContinuationPoint=b"more", HistoryData=None if values is None else ua.HistoryData(values)
        )
        for values in histories
    ]
    reply = struct_to_binary(ua.HistoryReadResponse(Results=results))
    for page, values in zip(HistoryReader(None).decode(Buffer(reply)), histories, strict=True):
        stamped = [value for value in values or () if value.SourceTimestamp or value.ServerTimestamp]
        numbers, statuses = stock(struct_to_binary(ua.ReadResponse(Results=stamped)))
        assert page.point == b"more"
        assert list(map(to_datetime, page.times)) == [
            each.SourceTimestamp or each.ServerTimestamp for each in stamped
        ]
        np.testing.assert_array_equal(page.values, np.where(statuses >= 1 << 30, np.nan, numbers))


def test_a_change_of_type_at_the_same_length_is_noticed():
    double, integer = (struct.pack("<IBB", 1, 1, kind) + struct.pack("<d", 1.5) for kind in (11, 8))
    assert ReplyLayout(double, 1).fits(double)
    assert not ReplyLayout(double, 1).fits(integer)


def test_any_byte_but_zero_is_true():
    body = struct.pack("<IBBB", 1, 1, 1, 0xFF)
    assert ReplyLayout(body, 1).decode(body, 1).values.tolist() == [1.0]


def test_short_miscounted_and_failed_replies_are_refused():
    body = struct.pack("<IBBd", 1, 1, 11, 1.5)
    assert not ReplyLayout(body, 1).fits(body[:-1])
    for broken, count in ((body[:-1], 1), (body, 2)):
        with pytest.raises(ua.UaError):
            ReplyLayout(broken, count)
    failed = ua.ResponseHeader(ServiceResult=ua.StatusCode(ua.StatusCodes.BadSessionIdInvalid))
    for kind in (ua.ReadResponse, ua.ServiceFault):
        with pytest.raises(ua.uaerrors.BadSessionIdInvalid):
            results_of(Buffer(struct_to_binary(kind(ResponseHeader=failed))))


def test_every_scalar_type_from_another_stack(plc, tmp_path):
    tags = {name: {"type": name, "value": str(limits.min or limits.max)} for name, limits in INTEGERS.items()}
    tags |= {name: tag | {"value": int(tag["value"])} for name, tag in tags.items() if "64" not in name}
    tags |= {"Boolean": {"type": "Boolean", "value": True}, "Float": {"type": "Float", "value": 0.1}}
    plc.ask("add", tags)

    async def read():
        async with connect(OpcUaSettings(url=plc.url, security="none", timeout=30), tmp_path) as connection:
            return await BatchReader(connection, [connection.resolve(node(name)) for name in tags]).read()

    expected = [float(limits.min or limits.max) for limits in INTEGERS.values()] + [
        1.0,
        float(np.float32(0.1)),
    ]
    assert asyncio.run(read()).values.tolist() == expected
