"""Telling a file that is not there from one that may not be looked at."""

import errno
from pathlib import Path

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.EINVAL)  # the last is Windows, on a name with a wildcard


def is_present(path: Path) -> bool:
    """Raises where `Path.exists` would say no for want of permission, or on a failing disk."""
    try:
        path.stat()
    except OSError as error:
        if error.errno in _ABSENT:
            return False
        raise
    return True
