"""Results written to PLC nodes, with a heartbeat."""
