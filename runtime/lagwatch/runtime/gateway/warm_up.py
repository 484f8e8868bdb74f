"""Loads the scoring kernel without taking on the memory of compiling it, which is never given back.

Run as a module, it compiles the kernel into numba's cache.
"""

import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
from numba.core.registry import cpu_target

from lagwatch.runtime import kernel
from lagwatch.runtime.kernel.direct_call import compiled_step
from lagwatch.runtime.kernel.pipeline import compiled_explain

log = logging.getLogger(__name__)


class _NotCached(BaseException):
    """No Exception, so that it passes the handlers that would compile after all."""


def _refuse_to_compile() -> None:
    raise _NotCached


def choose_cache(state_dir: Path) -> None:
    """A read-only install keeps the compiled kernel in the state folder."""
    if not numba.config.CACHE_DIR and not _can_write(Path(kernel.__file__).with_name("__pycache__")):
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(state_dir / "cache")


def load_kernel(state_dir: Path) -> None:
    choose_cache(state_dir)
    if _load_from_cache():
        return
    log.info("Compiling the scoring kernel for this machine; later starts skip this")
    subprocess.run([sys.executable, "-P", "-m", __name__], capture_output=True, check=False)
    if not _load_from_cache():  # the disk is full, say
        _load()


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _load_from_cache() -> bool:
    # Before it looks in its cache, numba imports all that it could ever compile, scipy.linalg included.
    # That is a fifth of the gateway's memory, and the finished kernel uses none of it.
    # A compilation starts by refreshing its types. Without those imports, that would damage them for good.
    target, typing = cpu_target.target_context, cpu_target.typing_context
    target.refresh, typing.refresh = lambda: None, _refuse_to_compile
    try:
        _load()
    except _NotCached:
        return False
    finally:
        del target.refresh, typing.refresh
    return True


def _load() -> None:
    compiled_step()
    compiled_explain()


if __name__ == "__main__":
    _load()
