"""Trains or scores every unit of a site, side by side."""
