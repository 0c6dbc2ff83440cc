"""Sampling, the feed, augmentation, fitting and checkpoints."""
