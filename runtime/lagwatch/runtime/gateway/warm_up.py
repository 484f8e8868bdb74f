"""Loads the scoring kernel without taking on the memory of compiling it, which is never given back.

Run as a module, it compiles the kernel into numba's cache.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numba
from numba.core import event

from lagwatch.runtime import kernel
from lagwatch.runtime.kernel.direct_call import compiled_step
from lagwatch.runtime.kernel.pipeline import compiled_explain

log = logging.getLogger(__name__)

_BLAS = "scipy.linalg.cython_blas"


class _NotCached(BaseException):
    """No Exception, so that it passes the handlers that would compile after all."""


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    def on_start(self, _event: object) -> None:
        raise _NotCached

    def on_end(self, _event: object) -> None:
        pass


def load_kernel(state_dir: Path) -> None:
    beside_source = Path(kernel.__file__).with_name("__pycache__")
    writable = os.access(beside_source if beside_source.exists() else beside_source.parent, os.W_OK)
    if not writable and not numba.config.CACHE_DIR:
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(state_dir / "cache")
    try:
        with event.install_listener("numba:run_pass", _RefuseToCompile()):
            _load()
    except _NotCached:
        log.info("Compiling the scoring kernel for this machine; later starts skip this")
        # If that fails, or cannot save its work, the kernel is compiled here instead.
        subprocess.run([sys.executable, "-P", "-m", __name__], capture_output=True, check=False)
        _load()


def _load() -> None:
    with _without_blas():
        compiled_step()
        compiled_explain()


@contextmanager
def _without_blas() -> Iterator[None]:
    """numba would import scipy.linalg, where it is installed, for routines that the kernel never uses."""
    hidden = sys.modules.setdefault(_BLAS, None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[_BLAS]


if __name__ == "__main__":
    _load()
