"""Metrics, Grad-CAM, plots and the report."""
