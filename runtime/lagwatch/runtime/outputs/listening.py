"""What the HTTP and OPC UA listeners have in common."""

import errno

from lagwatch.shared_format import InputError, JobError


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def cannot_listen(host: str, port: int, error: OSError) -> Exception:
    start = f"cannot listen on {address(host, port)}"
    if error.errno == errno.EADDRINUSE:
        return JobError(f"{start}: another program has that port. Stop it, or choose another port")
    if error.errno == errno.EACCES:
        return InputError(f"{start}: this user may not open that port. Choose one above 1023")
    return InputError(f"{start}: {error.strerror}. The host must be an address of this machine, or 0.0.0.0")
