"""Commands that print the figures in the docs: `python -m benchmarks.NAME DATA`."""
