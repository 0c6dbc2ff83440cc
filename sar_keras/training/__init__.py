"""What trains one network: the feed, batches, augmentation, optimisers, the step, and its logs."""
