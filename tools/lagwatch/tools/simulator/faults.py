"""The faults that can be injected into the simulated plant."""

from typing import NamedTuple


class Fault(NamedTuple):
    description: str
    tags: tuple[str, ...]  # where it shows


FAULTS = {
    "bias": Fault("the jacket thermometer TI202 reads 1.5 °C high", ("TI202",)),
    "analyser": Fault("the analyser AI301 reads 1.2 g/L high", ("AI301",)),
    "drift": Fault("the product flow meter FI301 loses 1% of its reading a minute", ("FI301",)),
    "fouling": Fault("the reactor's jacket fouls", ("TI202", "FI201", "TV201", "TI201")),
    "leak": Fault("the reactor leaks 1.5 m³/h", ("FI301", "LV201", "LI201", "FI101")),
    "stiction": Fault("the cooling water valve TV201 sticks and jumps", ("TV201", "FI201", "TI201", "TI202")),
    "dead": Fault("the pressure transmitter PI201 reports bad quality", ("PI201",)),
}
