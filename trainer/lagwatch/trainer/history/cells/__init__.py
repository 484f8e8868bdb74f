"""What one cell means: a number, a time or a quality code."""
