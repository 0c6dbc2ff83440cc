"""Labelled sets of chips: their layouts, near-duplicates, splits and audit, and the simulator."""
