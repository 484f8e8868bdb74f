"""Results and alarm events for an MQTT broker."""
