"""A small reactor unit: a feed pump, a steam preheater, a cooled stirred reactor and a product line.

Four control loops hold the feed flow, the preheat, the reactor's temperature and its level. The numbers
are made up, and the unit is quick (it settles in a minute or two) so that there is something to watch.
"""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from lagwatch.shared_format.arrays import Floats
from lagwatch.tools.simulator.blocks import SCAN, Controller, Delay, Disturbance, Lag
from lagwatch.tools.simulator.faults import FAULTS

SCANS_PER_SAMPLE = round(1 / SCAN)


class Instrument(NamedTuple):
    unit: str
    description: str
    noise: float


INSTRUMENTS = {
    "PI101": Instrument("bar", "Feed pump pressure", 0.02),
    "FI101": Instrument("m³/h", "Feed flow", 0.08),
    "FV101": Instrument("%", "Feed valve", 0.15),
    "TI101": Instrument("°C", "Feed temperature", 0.1),
    "FI102": Instrument("kg/h", "Steam to the preheater", 6.0),
    "TI102": Instrument("°C", "Preheater outlet temperature", 0.1),
    "TI201": Instrument("°C", "Reactor temperature", 0.05),
    "PI201": Instrument("bar", "Reactor pressure", 0.006),
    "LI201": Instrument("%", "Reactor level", 0.12),
    "LV201": Instrument("%", "Product valve", 0.2),
    "JI201": Instrument("kW", "Agitator power", 0.04),
    "TI202": Instrument("°C", "Jacket outlet temperature", 0.1),
    "TI203": Instrument("°C", "Cooling water supply temperature", 0.08),
    "FI201": Instrument("m³/h", "Cooling water flow", 0.2),
    "TV201": Instrument("%", "Cooling water valve", 0.2),
    "FI301": Instrument("m³/h", "Product flow", 0.1),
    "AI301": Instrument("g/L", "Unreacted feed in the product", 0.08),
}
TAGS = tuple(INSTRUMENTS)
UNITS = tuple(instrument.unit for instrument in INSTRUMENTS.values())
_NOISE = np.array([instrument.noise for instrument in INSTRUMENTS.values()])


class Plant:
    def __init__(self, seed: int = 0) -> None:
        random = Random(seed)
        self._noise = np.random.default_rng(random.getrandbits(64))
        self._true = dict.fromkeys(TAGS, 0.0) | {"FI101": 24.0, "TI102": 60.0, "TI201": 85.0, "LI201": 62.0}
        self._fault: str | None = None
        self._fault_seconds = 0.0

        self._demand = Disturbance(random, 24.0, 0.6, 40)
        self._pump_pressure = Disturbance(random, 5.5, 0.1, 15)
        self._feed_temperature = Disturbance(random, 28.0, 0.7, 40)
        self._feed_strength = Disturbance(random, 1.0, 0.012, 30)
        self._water_temperature = Disturbance(random, 18.0, 0.5, 40)

        self._flow_control = Controller(44.0, 1.0, 3)
        self._preheat_control = Controller(55.0, 2.0, 8)
        self._temperature_control = Controller(48.0, 7.0, 20)
        self._level_control = Controller(52.0, 3.0, 25)

        self._feed_flow, self._steam_flow = Lag(24.0, 2), Lag(1100.0, 2)
        self._preheat, self._feed_pipe = Lag(60.0, 7), Delay(60.0, 2)
        self._water_flow, self._jacket = Lag(36.0, 2), Lag(42.0, 5)
        self._water_valve = 48.0
        self._unreacted, self._pressure = 20.0, Lag(3.2, 3)
        self._product_flow, self._sample_line = Lag(24.0, 2), Delay(20.0, 3)
        self.advance(round(300 / SCAN))  # the loops settle

    def inject(self, fault: str | None) -> None:
        """Starts one of FAULTS. None repairs the plant."""
        if fault is not None and fault not in FAULTS:
            raise KeyError(fault)
        self._fault, self._fault_seconds = fault, 0.0

    def advance(self, scans: int) -> Floats:
        """What the instruments read after that many more scans, in the order of TAGS."""
        for _ in range(scans):
            self._fault_seconds += SCAN
            self._scan_feed()
            self._scan_cooling()
            self._scan_reactor()
            self._scan_product()
        return self._measure()

    def sample(self, rows: int) -> Floats:
        """One row for each second of the plant's time."""
        return np.array([self.advance(SCANS_PER_SAMPLE) for _ in range(rows)])

    def _scan_feed(self) -> None:
        now = self._true
        now["PI101"], now["TI101"] = self._pump_pressure(), self._feed_temperature()
        now["FV101"] = self._flow_control(self._demand() - now["FI101"])
        now["FI101"] = self._feed_flow(24 * now["FV101"] / 44 * math.sqrt((now["PI101"] - 3.2) / 2.3))
        now["FI102"] = self._steam_flow(20 * self._preheat_control(60 - now["TI102"]))
        now["TI102"] = self._preheat(now["TI101"] + 0.7 * now["FI102"] / now["FI101"])

    def _scan_cooling(self) -> None:
        now = self._true
        now["TI203"] = self._water_temperature()
        now["TV201"] = self._temperature_control(now["TI201"] - 85)
        if self._fault != "stiction" or abs(now["TV201"] - self._water_valve) > 6:
            self._water_valve = now["TV201"]
        now["FI201"] = self._water_flow(0.75 * self._water_valve)
        transfer = 20 * self._cleanliness()
        share = transfer / (transfer + now["FI201"])
        now["TI202"] = self._jacket(now["TI203"] + share * (now["TI201"] - now["TI203"]))

    def _scan_reactor(self) -> None:
        now = self._true
        turnover = now["FI101"] / now["LI201"] / 12  # of the contents, each second
        reaction = 0.13 * math.exp(0.02 * (now["TI201"] - 85)) * self._unreacted
        self._unreacted += SCAN * (turnover * (100 * self._feed_strength() - self._unreacted) - reaction)
        feed_heat = turnover * (self._feed_pipe(now["TI102"]) - now["TI201"])
        cooling = 0.05 * self._cleanliness() * (now["TI201"] - now["TI202"])
        now["TI201"] += SCAN * 0.5 * (feed_heat + 1.145 * reaction - cooling)
        now["PI201"] = self._pressure(3.2 + 0.06 * (now["TI201"] - 85) + 0.015 * (now["LI201"] - 62))
        now["JI201"] = 11 + 0.14 * (now["LI201"] - 62) - 0.08 * (now["TI201"] - 85)

    def _scan_product(self) -> None:
        now = self._true
        now["LV201"] = self._level_control(now["LI201"] - 62)
        now["FI301"] = self._product_flow(24 * now["LV201"] / 52 * math.sqrt(now["PI201"] / 3.2))
        leak = 1.5 if self._fault == "leak" else 0.0
        now["LI201"] += SCAN * 0.12 * (now["FI101"] - now["FI301"] - leak)
        now["AI301"] = self._sample_line(self._unreacted)

    def _cleanliness(self) -> float:
        return max(1 - self._fault_seconds / 1200, 0.88) if self._fault == "fouling" else 1.0

    def _measure(self) -> Floats:
        read = dict(self._true)
        if self._fault == "bias":
            read["TI202"] += 1.5
        elif self._fault == "analyser":
            read["AI301"] += 1.2
        elif self._fault == "drift":
            read["FI301"] *= max(1 - self._fault_seconds / 6000, 0.8)
        elif self._fault == "dead":
            read["PI201"] = math.nan
        row: Floats = np.fromiter(read.values(), float) + _NOISE * self._noise.standard_normal(len(TAGS))
        return row
