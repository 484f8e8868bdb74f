"""How kernel functions are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
from numba.core import cgutils

from lagwatch.shared_format import model, parts, results

# Without numba's runtime, code that would allocate does not compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """`inline` for a caller of large subroutines. Compiled on its own, it would compile them all again."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """For code that is large, or seldom run. Left unsaid, `forceinline` would come from the caller."""
    return cast(Function, numba.njit(function, forceinline=False, no_cpython_wrapper=True, **_OPTIONS))


def emits(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let compiled code call a function that writes LLVM IR. Its first argument is the IR builder."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(_context: object, builder: Any, _signature: object, values: list[Any]) -> Any:
            # The kernel's loops are short. Unrolled by LLVM, they take longer to enter than to run.
            builder.function.attributes.add("optsize")
            return emit(builder, *map(partial(_opened, builder), signature.args, values, strict=True))

        @wraps(emit)
        def typed(*_: object) -> tuple[Any, Callable[..., Any]]:
            return signature, generate

        return numba.extending.intrinsic(typed)

    return declare


def emit_case(builder: Any, value: Any, number: int) -> Any:
    """Code emitted in this context runs only if the value is that number."""
    return builder.if_then(builder.icmp_signed("==", value, value.type(number)))


def _opened(builder: Any, kind: Any, value: Any) -> Any:
    """A named tuple reaches an emitter as a named tuple of LLVM values."""
    if isinstance(kind, numba.types.NamedTuple):
        return kind.instance_class(*cgutils.unpack_tuple(builder, value))
    return value


def entry_point[Function: Callable[..., Any]](
    function: Function, signature: Any, *, nogil: bool = False
) -> Function:
    """Compile for calls from Python."""
    return cast(Function, _cached(partial(numba.njit, signature, nogil=nogil, **_OPTIONS), function))


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """Compile for calls from C."""
    return _cached(partial(numba.cfunc, signature, **_OPTIONS | {"no_cfunc_wrapper": False}), function)


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    # numba's cache would miss a change in a callee's file, so the name carries a digest of them all.
    function.__qualname__ = f"{function.__name__}_{_source_digest()}"
    try:
        return compiler(cache=True)(function)
    except Exception as error:
        # With no writable folder, or a cache file cut short by a power loss, the gateway must still start.
        logging.getLogger(__name__).warning("Compiling the kernel without numba's cache: %s", error)
        return compiler(cache=False)(function)


@cache
def _source_digest() -> str:
    shared = [Path(str(module.__file__)) for module in (model, parts, results)]
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *shared]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
