"""Scores live samples against a model."""
