"""The public Tennessee Eastman tables, read without lagwatch's own reader."""

import numpy as np


def tennessee_eastman(shared, name):
    return np.loadtxt(shared / "data/tep" / name, delimiter=",", skiprows=1, usecols=range(1, 53))
