"""Turn a retinal image into a typed vessel graph, and measure it."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that work on masks never pays
# for torch or pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
