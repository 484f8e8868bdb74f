"""How kernel functions are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending

from lagwatch.shared_format import model, results

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime, code that would allocate does not compile, and array arguments cost less.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inline(function: Function) -> Function:
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))


def subroutine(function: Function) -> Function:
    """For code that is large, or seldom run."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def emits(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let compiled code call a function that writes LLVM IR. Its first argument is the IR builder."""

    def declare(emit: Callable[..., Any]) -> Any:
        @wraps(emit)
        def typed(*_: object) -> tuple[Any, Callable[..., Any]]:
            return signature, lambda _context, builder, _signature, values: emit(builder, *values)

        return numba.extending.intrinsic(typed)

    return declare


def entry_point(function: Function, signature: Any, *, nogil: bool = False) -> Function:
    """Compile for calls from Python. Arguments that do not fit the signature raise TypeError."""
    # numba's cache would miss a change in a callee's file, so the name carries a digest of them all.
    function.__qualname__ = f"{function.__name__}_{_source_digest()}"
    try:
        return cast(Function, numba.njit(signature, cache=True, nogil=nogil, **_OPTIONS)(function))
    except Exception as error:
        # With no writable folder, or a cache file cut short by a power loss, the gateway must still start.
        logging.getLogger(__name__).warning("Compiling the kernel without numba's cache: %s", error)
        return cast(Function, numba.njit(signature, nogil=nogil, **_OPTIONS)(function))


@cache
def _source_digest() -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(model.__file__), Path(results.__file__)]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
