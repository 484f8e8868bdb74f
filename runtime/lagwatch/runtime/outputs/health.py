"""Whether the gateway is doing its job. A process alarm is no fault of the gateway's."""

import logging
from http import HTTPStatus

from lagwatch.runtime.outputs.base import Context
from lagwatch.runtime.outputs.latest import Latest
from lagwatch.runtime.outputs.web import Query, Reply, json_reply
from lagwatch.shared_format.results import Status

log = logging.getLogger(__name__)


class Trouble:
    """What keeps one output from delivering. Each change is logged once."""

    def __init__(self, output: str) -> None:
        self.output = output
        self.problem = ""

    def report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "%s: %s", self.output, problem or "working again")


class HealthCheck:
    def __init__(self, context: Context, latest: Latest, troubles: list[Trouble]) -> None:
        self._context, self._latest, self._troubles = context, latest, troubles

    def gateway_problems(self) -> list[str]:
        health = self._context.health
        parts = {
            "OPC UA connection": health.connection_problem,
            "Journal": health.journal_problem,
            "Model": health.model_problem,
        } | {trouble.output: trouble.problem for trouble in self._troubles}
        return [f"{part}: {problem}" for part, problem in parts.items() if problem]

    def problems(self) -> list[str]:
        problems = self.gateway_problems()
        for name in self._context.monitors:
            if (result := self._latest.current(name)) is None:
                problems.append(f"Monitor {name}: no result yet")
            elif result.code == Status.INVALID:
                problems.append(f"Monitor {name}: {result.reason or 'invalid data'}")
        return problems

    def reply(self, _query: Query) -> Reply:
        problems = self.problems()
        status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
        return json_reply({"healthy": not problems, "problems": problems}, status)
