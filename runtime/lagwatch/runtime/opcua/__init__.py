"""The OPC UA client side: trust, sessions and batch reads."""
