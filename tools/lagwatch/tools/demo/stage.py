"""Sets the demo's stage in a temporary folder: a model, the plant's server, and the gateway watching it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lagwatch.runtime.certificates import trust
from lagwatch.runtime.config import Config, MonitorSettings, OpcUaSettings
from lagwatch.runtime.gateway.service import serve
from lagwatch.runtime.outputs.settings import LOOPBACK, OutputSettings, PageSettings
from lagwatch.runtime.records import AlarmEvent, Result
from lagwatch.shared_format import JobError, Model, save
from lagwatch.shared_format.results import SCORED
from lagwatch.tools.simulator.address_space import node_of
from lagwatch.tools.simulator.plant import TAGS, UNITS, Plant
from lagwatch.tools.simulator.playback import plant_feed
from lagwatch.tools.simulator.server import simulate, simulator_identity
from lagwatch.trainer import fit
from lagwatch.trainer.history import History

SPEED = 4  # seconds of the plant's time in one of ours
PERIOD = 1 / SPEED
_TRAINING_ROWS = 7200
_ON_DELAY = 10  # samples; at this pace the default would give more than one false alarm an hour


def train_on_plant() -> Model:
    """On another seed than the live plant's, so the gateway meets data that the model has never seen."""
    return fit(History(TAGS, UNITS, Plant(seed=1).sample(_TRAINING_ROWS), period=PERIOD), on_delay=_ON_DELAY)


class Results:
    """A gateway output that hands each result over to the demo's own event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[Result | None] = asyncio.Queue()
        self.scored = 0

    async def start(self) -> None:
        pass

    async def stop(self) -> None:
        pass

    def publish(self, results: Sequence[Result], events: Sequence[AlarmEvent]) -> None:
        for result in results:
            self._loop.call_soon_threadsafe(self._queue.put_nowait, result)

    def end(self, *_: object) -> None:
        self._queue.put_nowait(None)

    async def until(self, wanted: Callable[[Result], bool], samples: int, run: int = 1) -> Result | None:
        """The result that makes `run` wanted ones, or None if that takes more than `samples`."""
        found = 0
        for _ in range(samples):
            if (result := await self._queue.get()) is None:
                raise JobError("the gateway stopped")
            self.scored += result.code in SCORED
            found += wanted(result)
            if found == run:
                return result
        return None


@dataclass(frozen=True)
class Stage:
    model: Model
    plant: Plant
    config: Config
    results: Results
    page_port: int


@asynccontextmanager
async def set_stage(model: Model, folder: Path, page_port: int) -> AsyncIterator[Stage]:
    plant, identity, model_path = Plant(seed=2), simulator_identity(folder), folder / "reactor.lwm"
    save(model, model_path)
    trust(folder, identity.certificate)
    async with simulate(plant_feed(plant, SPEED), 0, identity) as url:
        config = Config(
            state_dir=folder,
            opcua=OpcUaSettings(url=url, timeout=10),
            monitors=(
                MonitorSettings(name="reactor", model=model_path, tags={tag: node_of(tag) for tag in TAGS}),
            ),
            outputs=OutputSettings(page=PageSettings(port=page_port)),
        )
        results, stop = Results(), asyncio.Event()
        gateway = asyncio.create_task(serve(config, outputs=[results], stop=stop))
        gateway.add_done_callback(results.end)
        try:
            yield Stage(model, plant, config, results, page_port)
        finally:
            stop.set()
            await gateway


def free_port(wish: int) -> int:
    """That port if it is free, else any."""
    try:
        probe = socket.create_server((LOOPBACK, wish))
    except OSError:
        probe = socket.create_server((LOOPBACK, 0))
    with probe:
        return int(probe.getsockname()[1])
