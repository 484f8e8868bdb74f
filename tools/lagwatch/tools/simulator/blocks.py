"""The dynamic elements that the simulated plant is built from. Each call moves one on by a scan."""

import math
from collections import deque
from random import Random

SCAN = 0.2  # seconds


class Lag:
    def __init__(self, value: float, seconds: float) -> None:
        self.value = value
        self._weight = 1 - math.exp(-SCAN / seconds)

    def __call__(self, target: float) -> float:
        self.value += self._weight * (target - self.value)
        return self.value


class Delay:
    def __init__(self, value: float, seconds: float) -> None:
        self._pipe = deque([value] * round(seconds / SCAN))

    def __call__(self, value: float) -> float:
        self._pipe.append(value)
        return self._pipe.popleft()


class Disturbance:
    """Wanders about its mean, and forgets where it was in about `seconds`."""

    def __init__(self, random: Random, mean: float, deviation: float, seconds: float) -> None:
        self._random, self._mean = random, mean
        self._lag = Lag(mean, seconds)
        self._push = deviation * math.sqrt(2 * seconds / SCAN)

    def __call__(self) -> float:
        return self._lag(self._random.gauss(self._mean, self._push))


class Controller:
    """Proportional and integral action on a valve, in percent open."""

    def __init__(self, output: float, gain: float, reset_seconds: float) -> None:
        self._gain = gain
        # The integral follows the limited output, so it cannot wind up.
        self._integral = Lag(output, reset_seconds)

    def __call__(self, error: float) -> float:
        output = min(max(self._integral.value + self._gain * error, 0.0), 100.0)
        self._integral(output)
        return output
