"""A simulated plant, and an OPC UA server that plays it or a data file."""
