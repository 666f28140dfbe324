"""The release number. Graphs and cohort runs record it."""

__version__ = "0.2.0"
