"""The built-in biomarkers, one family a file."""

from vesselgraph.biomarkers.measures import (
    anatomy,
    av_crossings,
    branching,
    equivalents,
    grading,
    main_vessels,
    spread,
    tortuosity,
    widths,
)

_IN_COLUMN_ORDER = (
    equivalents,
    widths,
    tortuosity,
    branching,
    av_crossings,
    spread,
    main_vessels,
    anatomy,
    grading,
)
BUILT_IN = tuple(entry for family in _IN_COLUMN_ORDER for entry in family.GROUP)
