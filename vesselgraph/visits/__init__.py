"""Several graphs of one eye: alignment, matching, change and merging (docs/visits.md)."""

from vesselgraph.visits.alignment import LEAST_SCORE, Alignment, NoMatchError, align, match_score
from vesselgraph.visits.changes import SUMMARY_COLUMNS, Change, change
from vesselgraph.visits.matching import Matching, match
from vesselgraph.visits.merging import merge

__all__ = [
    "LEAST_SCORE",
    "SUMMARY_COLUMNS",
    "Alignment",
    "Change",
    "Matching",
    "NoMatchError",
    "align",
    "change",
    "match",
    "match_score",
    "merge",
]
