"""Several graphs of one eye: alignment, matching, change and merging (docs/visits.md)."""

from vesselgraph.visits.alignment import LEAST_SCORE, Alignment, NoMatchError, align, match_score

__all__ = ["LEAST_SCORE", "Alignment", "NoMatchError", "align", "match_score"]
