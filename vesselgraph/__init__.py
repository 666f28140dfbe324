"""Turn a retinal image into a typed vessel graph, and measure it."""
