"""The compiled scoring arithmetic. It does no I/O and cannot allocate: the caller owns every buffer."""
