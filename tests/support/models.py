"""Models of any shape, made without the trainer, and rows that fit them."""

import numpy as np

from lagwatch.shared_format import Model
from lagwatch.shared_format.model import AlarmSettings, Limits, Smoothing
from lagwatch.shared_format.parts import possible_parts
from lagwatch.shared_format.provenance import Assessment, Profile, Provenance
from lagwatch.shared_format.window import lag_matrix, pack_symmetric
from lagwatch.trainer.self_test import NO_SELF_TEST, with_self_test


def process_rows(count, columns, seed=0):
    """Correlated and autocorrelated. The process depends on `columns` alone, the noise on `seed`."""
    mixing = np.random.default_rng(columns).normal(size=(3, columns))
    rng = np.random.default_rng([seed, 1])
    shocks = rng.normal(size=(count + 2, 3))
    factors = shocks[2:] + 0.8 * shocks[1:-1] + 0.5 * shocks[:-2]
    return 50 + factors @ mixing + 0.5 * rng.normal(size=(count, columns))


def make_model(tags=5, lags=2, components=3, method="classic", dropped=(), **overrides):
    columns = tags + len(dropped)
    used = tuple(column for column in range(columns) if column not in dropped)
    rows = process_rows(20 * tags * (lags + 1) + 200, columns)[:, used]
    windows = lag_matrix(rows, lags)
    means, scales = windows.mean(axis=0), windows.std(axis=0, ddof=1)
    z = (windows - means) / scales
    covariance = z.T @ z / (len(z) - 1)
    spectrum, vectors = (part[..., ::-1] for part in np.linalg.eigh(covariance))
    precision = np.linalg.inv(covariance)
    components = min(components, len(means))
    scores = z @ vectors[:, :components]
    t2, spe = (scores**2 / spectrum[:components]).sum(axis=1), (z**2).sum(axis=1) - (scores**2).sum(axis=1)
    spe_limit, error_weights, drift_weights, smoothing = max(spe.max(), 1e-9), z[:0].T, z[:0].T, None
    if method == "predictive":
        error_weights = precision[:, :tags] @ np.linalg.inv(np.linalg.cholesky(precision[:tags, :tags])).T
        drift_weights = precision.reshape(-1, lags + 1, tags).sum(axis=1)
        drift_weights /= (z @ drift_weights).std(axis=0)
        spe_limit = tags + 4 * tags**0.5
        smoothing = Smoothing(
            spe_weight=0.3,
            spe_clip=4 * spe_limit,
            spe_start=float(tags),
            drift_weight=0.2,
            drift_clip=8.0,
            drift_gain=spe_limit / 9,
        )
    fields = {
        "method": method,
        "columns": tuple(f"T{column}" for column in range(columns)),
        "units": ("bar",) * columns,
        "used": used,
        "period": 1.0,
        "lags": lags,
        "parts": possible_parts(lags)[0],
        "means": means,
        "scales": scales,
        "loadings": vectors[:, :components],
        "eigenvalues": spectrum[:components],
        "spectrum": spectrum,
        "error_weights": error_weights,
        "drift_weights": drift_weights,
        "precision": pack_symmetric(precision),
        "smoothing": smoothing,
        "limits": Limits(t2=float(t2.max()), spe=float(spe_limit)),
        "alarm": AlarmSettings(on_delay=3, off_delay=4, deadband=0.1),
        "max_missing": min(2, tags - 1),
        "frozen_after": 60,
        "profile": Profile(
            mean=rows.mean(axis=0),
            deviation=rows.std(axis=0),
            low=rows.min(axis=0),
            high=rows.max(axis=0),
            step_deviation=np.diff(rows, axis=0).std(axis=0),
            still_share=np.zeros(tags),
        ),
        "assessment": Assessment(
            choices={},
            dropped={},
            warnings=(),
            exceed_rate=0.01,
            false_alarm_rate=1e-4,
            grade="good",
            trimmed=(),
        ),
        "provenance": Provenance(
            model_version="1",
            software_version="0",
            trained_from=None,
            trained_to=None,
            rows=len(rows),
            data_digest="",
            settings={},
        ),
        "self_test": NO_SELF_TEST,
    }
    return with_self_test(Model(**fields | overrides), rows[:40])
