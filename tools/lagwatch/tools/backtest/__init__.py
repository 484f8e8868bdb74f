"""What a model would have said about a stretch of history."""
