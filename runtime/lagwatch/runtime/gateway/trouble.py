"""Tells the log which tags are bad and why results are invalid, without flooding it."""

import logging
import math
import time
from collections.abc import Mapping, Sequence

import numpy as np

from lagwatch.runtime.gateway.sampler import LATENESS_PROBLEMS
from lagwatch.runtime.opcua.failures import node_fault
from lagwatch.runtime.reading import FIRST_NOT_GOOD, Reading
from lagwatch.runtime.records import Result

log = logging.getLogger(__name__)

_QUIET_SECONDS = 60.0  # between two messages about the same thing
_LOOK_SECONDS = 1.0
_MOST_LISTED = 50


class Throttle:
    """Lets each subject through once in a while."""

    def __init__(self) -> None:
        self._spoken: dict[object, float] = {}

    def allows(self, subject: object) -> bool:
        now = time.monotonic()
        if now - self._spoken.get(subject, -math.inf) < _QUIET_SECONDS:
            return False
        self._spoken[subject] = now
        return True


class TroubleLog:
    def __init__(self) -> None:
        self._throttle = Throttle()
        self._bad_nodes: dict[str, int] = {}
        self._reasons: dict[str, str] = {}
        self._next_look = -math.inf

    def watch(self, labels: Mapping[str, str]) -> None:
        """For each node, in the order read, what a monitor calls it."""
        self._labels, self._nodes = labels, list(labels)
        self._bad_nodes = {node: code for node, code in self._bad_nodes.items() if node in labels}

    def note(self, reading: Reading, problem: str, results: Sequence[Result]) -> None:
        if problem:
            # The link reports a lost connection itself; a late sample has no other voice.
            if problem in LATENESS_PROBLEMS and self._throttle.allows(problem):
                log.warning("A result is invalid: %s", problem)
        elif (now := time.monotonic()) >= self._next_look:
            self._next_look = now + _LOOK_SECONDS
            if reading.statuses is not None or self._bad_nodes:
                self._note_nodes(reading)
            self._note_reasons(results)

    def _note_nodes(self, reading: Reading) -> None:
        statuses = reading.all_statuses
        bad = {
            self._nodes[place]: int(statuses[place]) for place in np.flatnonzero(statuses >= FIRST_NOT_GOOD)
        }
        news = []
        for node in {**self._bad_nodes, **bad}:
            code = bad.get(node, 0)
            if code != self._bad_nodes.get(node) and self._throttle.allows((node, bool(code))):
                news.append((node, code))
                if code:
                    self._bad_nodes[node] = code
                else:
                    del self._bad_nodes[node]
        for node, code in news[:_MOST_LISTED]:
            if code:
                log.warning("%s (%s) %s. %s", self._labels[node], node, *node_fault(code))
            else:
                log.info("%s (%s) is good again", self._labels[node], node)
        if len(news) > _MOST_LISTED:
            log.warning("The quality of %d more tags has changed", len(news) - _MOST_LISTED)

    def _note_reasons(self, results: Sequence[Result]) -> None:
        for result in results:
            name, reason = result.monitor, result.reason
            if reason != self._reasons.get(name, "") and self._throttle.allows((name, bool(reason))):
                self._reasons[name] = reason
                if reason:
                    log.warning("%s: invalid, since %s", name, reason)
                else:
                    log.info("%s: no longer invalid", name)
