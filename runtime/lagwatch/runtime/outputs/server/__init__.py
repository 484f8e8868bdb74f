"""The gateway's own OPC UA server."""
