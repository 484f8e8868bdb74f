"""The output behind `lagwatch run --jsonl`."""

import select
import sys
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from lagwatch.runtime.outputs.payloads import result_fields
from lagwatch.runtime.records import AlarmEvent, Result

_RANKS = ("top_tag", "second_tag", "third_tag")
_OF_TOP_TAG = ("direction", "value", "expected")
_NO_BLAME = dict.fromkeys((*_RANKS, *_OF_TOP_TAG))


class JsonLines:
    def __init__(self, on_failure: Callable[[OSError], None]) -> None:
        # Past the buffer, whose lock a blocked write would hold while Python tries to exit.
        self._stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        self._on_failure = on_failure
        self._encoder = msgspec.json.Encoder()

    async def start(self) -> None:
        pass

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        rest = memoryview(self._encoder.encode_lines(map(_fields, results)))
        try:
            while rest:
                if (written := self._stream.write(rest)) is None:
                    select.select([], [self._stream], [])
                rest = rest[written:]
        except OSError as error:
            self._on_failure(error)

    async def stop(self) -> None:
        pass


def _fields(result: Result) -> dict[str, Any]:
    """With the blame columns of `lagwatch score`."""
    fields = result_fields(result)
    blamed = fields.pop("top_tags")
    fields |= _NO_BLAME
    if blamed:
        fields |= {rank: blame["tag"] for rank, blame in zip(_RANKS, blamed, strict=False)}
        fields |= {name: blamed[0][name] for name in _OF_TOP_TAG}
    return fields
