"""The whole path on the simulated plant: train, serve, monitor, inject a fault, replay."""
