"""Dynamic PCA with scikit-learn, on its fastest settings. As a script: FILE LAGS COMPONENTS."""

import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler


def fit_pipeline(values: NDArray[np.float64], lags: int, components: int) -> tuple[float, float]:
    """Scaling, PCA and the in-sample limits of T2 and SPE."""
    windows = np.hstack([values[lags - lag : len(values) - lag] for lag in range(lags + 1)])
    with config_context(assume_finite=True):
        z = StandardScaler(copy=False).fit_transform(windows)
        pca = PCA(components, svd_solver="covariance_eigh", copy=False)
        squares = pca.fit_transform(z) ** 2
    t2, spe = squares @ (1 / pca.explained_variance_), np.vecdot(z, z) - squares.sum(axis=1)
    return float(np.quantile(t2, 0.995)), float(np.quantile(spe, 0.995))


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], index_col=0)
    fit_pipeline(np.ascontiguousarray(table.to_numpy()), int(sys.argv[2]), int(sys.argv[3]))
