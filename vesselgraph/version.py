"""The release number. Graphs and cohort runs record it."""

__version__ = "0.1.0"
