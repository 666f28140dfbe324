"""How segment ends are numbered: segment `s` has ends `2s` (source) and `2s + 1` (target).

Each function takes one number or an array of them, in plain Python or inside a kernel.
"""

from vesselgraph.arrays import Ints
from vesselgraph.kernel import also_in_kernels


@also_in_kernels
def source_end[Index: (int, Ints)](segment: Index) -> Index:
    return 2 * segment


@also_in_kernels
def target_end[Index: (int, Ints)](segment: Index) -> Index:
    return 2 * segment + 1


@also_in_kernels
def segment_of[Index: (int, Ints)](end: Index) -> Index:
    return end // 2


@also_in_kernels
def side_of[Index: (int, Ints)](end: Index) -> Index:
    """0 for a source end and 1 for a target end: its column in `segment_nodes`."""
    return end % 2


@also_in_kernels
def far_end[Index: (int, Ints)](end: Index) -> Index:
    """The other end of the same segment."""
    return end ^ 1


@also_in_kernels
def inward_step[Index: (int, Ints)](end: Index) -> Index:
    """What to add to a point's index to go from this end into its segment: 1 or -1."""
    return 1 - 2 * side_of(end)
