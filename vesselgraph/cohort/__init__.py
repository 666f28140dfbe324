"""Many images: inputs, resuming, tables and the report (docs/cohorts.md)."""

from vesselgraph.cohort.run import analyze_cohort

__all__ = ["analyze_cohort"]
