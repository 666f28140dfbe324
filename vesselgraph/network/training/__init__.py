"""Training a network: examples, augmentation, and the loop."""
