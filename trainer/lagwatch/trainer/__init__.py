"""Turns plant history into a model."""
