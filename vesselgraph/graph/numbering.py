"""How segment ends are numbered: segment `s` has ends `2s` (source) and `2s + 1` (target).

Each function takes one number or an array of them, in plain Python or inside a kernel.
"""

from typing import TYPE_CHECKING, TypeVar

from vesselgraph.arrays import Ints

if TYPE_CHECKING:
    from vesselgraph.kernel import kernel as register_jitable
else:
    from numba.extending import register_jitable

Index = TypeVar("Index", int, Ints)


@register_jitable
def source_end(segment: Index) -> Index:
    return 2 * segment


@register_jitable
def target_end(segment: Index) -> Index:
    return 2 * segment + 1


@register_jitable
def segment_of(end: Index) -> Index:
    return end // 2


@register_jitable
def side_of(end: Index) -> Index:
    """0 for a source end and 1 for a target end: its column in `segment_nodes`."""
    return end % 2


@register_jitable
def far_end(end: Index) -> Index:
    """The other end of the same segment."""
    return end ^ 1


@register_jitable
def inward_step(end: Index) -> Index:
    """What to add to a point's index to go from this end into its segment: 1 or -1."""
    return 1 - 2 * side_of(end)
