"""The loop that an engineer would write: a batched asyncua read, then numpy. It keeps no journal."""

import asyncio
import sys
import time

import numpy as np
from asyncua import Client

from lagwatch.runtime.config_file import load_config
from lagwatch.shared_format import Model, load
from lagwatch.shared_format.arrays import Floats


class NumpyMonitor:
    """The model's projections in one product. It does not smooth, estimate lost tags or keep an alarm."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.window = model.means.copy()
        self.weights = np.hstack([model.loadings / np.sqrt(model.eigenvalues), model.error_weights])

    def exceeds(self, row: Floats) -> bool:
        model, tags = self.model, len(row)
        self.window[tags:] = self.window[:-tags]
        self.window[:tags] = row
        projected = (self.window - model.means) / model.scales @ self.weights
        scores, errors = projected[: model.components], projected[model.components :]
        return bool(scores @ scores > model.limits.t2 or errors @ errors > model.limits.spe)


async def main(path: str) -> None:
    config = load_config(path)
    monitors = [NumpyMonitor(load(each.model_paths[None])) for each in config.monitors]
    period = monitors[0].model.period or 1.0
    async with Client(config.opcua.url, timeout=30, watchdog_intervall=30) as client:
        index = await client.get_namespace_index("urn:plc")
        nodes = [
            client.get_node_from_string(f"ns={index};{each.tags[tag].partition(';')[2]}")
            for each, monitor in zip(config.monitors, monitors, strict=True)
            for tag in monitor.model.tags
        ]
        while True:
            rows = np.array(await client.read_values(nodes)).reshape(len(monitors), -1)
            for monitor, row in zip(monitors, rows, strict=True):
                monitor.exceeds(row)
            await asyncio.sleep(-time.monotonic() % period)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
