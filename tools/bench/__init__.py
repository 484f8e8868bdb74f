"""Benchmarks. They are not shipped."""
