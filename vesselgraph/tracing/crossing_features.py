"""Scale-free descriptions of a place where two vessels may cross, which the scorer reads."""

import math
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.ends import EndFrames
from vesselgraph.graph.numbering import far_end, segment_of, source_end, target_end
from vesselgraph.kernel import also_in_kernels, kernel, lean_kernel

WORST = 3.0  # a misfit, an overlap or a spur's extent counts as no more than this


class Features(NamedTuple):
    """The first vessel is the wide one, or at a fork the one that runs through.

    A `lone` candidate is a fork, whose second vessel has one end.
    """

    lone: float
    lone_outward: float
    lone_with_flow: float
    lone_with_taper: float
    lone_widening: float
    wide_radial: float
    thin_radial: float
    wide_bend: float
    wide_jump: float
    wide_width_change: float
    thin_bend: float
    thin_jump: float
    thin_width_change: float
    width_ratio: float
    sine: float
    cosine: float
    opposite_sides: float
    overlap: float
    overlap_across: float
    swelling: float
    further_ends: float
    thin_tips: float
    wide_extent: float
    thin_extent: float
    shortest_spur: float


_COUNT = len(Features._fields)


@kernel
def describe(
    frames: EndFrames, lengths: Floats, to_tips: Bools, bridges: Ints, ends: Ints
) -> Floats:
    """A row for each feature, and a column for each candidate. `to_tips` is by end."""
    table, source = np.empty((_COUNT, len(bridges))), _source(frames, lengths)
    directions, widths = frames.directions, frames.widths
    extents = np.empty(len(widths))
    for end, width in enumerate(widths):
        extents[end] = math.log1p(min(lengths[segment_of(end)] / (width + 0.5), 20))
    for place, bridge in enumerate(bridges):
        a, b, c, d = ends[place, 0], ends[place, 1], ends[place, 2], ends[place, 3]
        lone, bridged = c == d, bridge >= 0
        wide, thin = (widths[a] + widths[b] + 1) / 2, (widths[c] + widths[d] + 1) / 2
        along_wide = _vector(directions, a) - _vector(directions, b)
        along_c = _vector(directions, c)
        along_d = -along_c if lone else _vector(directions, d)
        to_wide = _onto(along_wide)
        turn = _onto(along_c - along_d).conjugate() * to_wide
        sine, cosine = abs(turn.imag), turn.real
        overlap = lengths[bridge] / (wide + thin) if bridged else 0.0
        # Vessels widen towards their source, so a branch that widens or heads there is no branch.
        outward = _onto(_vector(frames.coords, c) - source)
        wide_bend, wide_jump, wide_change = misfit(frames, a, b)
        thin_bend, thin_jump, thin_change = (0.0, 0.0, 0.0) if lone else misfit(frames, c, d)
        shortest_spur, thin_tips, further_ends = math.inf, 0.0, 0.0
        for slot, end in enumerate(ends[place]):
            if slot < 4:
                shortest_spur = min(shortest_spur, extents[end] if to_tips[end] else WORST)
                thin_tips += 1 if slot >= 2 and to_tips[end] else 0
            elif end >= 0:
                further_ends += 1
        lone_outward = lone_with_flow = lone_with_taper = lone_widening = swelling = 0.0
        if lone:
            lone_outward = (along_c * outward).real
            lone_with_flow = cosine * (along_wide * outward).real
            lone_with_taper = cosine * _log_ratio(widths[a], widths[b])
            lone_widening = _log_ratio(widths[far_end(c)], widths[c])
        if bridged:
            swelling = math.log((widths[source_end(bridge)] + 0.5) / wide)
        else:
            cosine = abs(cosine)
        features = Features(
            lone=np.float64(lone),
            lone_outward=lone_outward,
            lone_with_flow=lone_with_flow,
            lone_with_taper=lone_with_taper,
            lone_widening=lone_widening,
            wide_radial=abs((along_wide * outward).real),
            thin_radial=abs(((along_c - along_d) * outward).real),
            wide_bend=min(wide_bend, WORST),
            wide_jump=min(wide_jump, WORST),
            wide_width_change=min(wide_change, WORST),
            thin_bend=min(thin_bend, WORST),
            thin_jump=min(thin_jump, WORST),
            thin_width_change=min(thin_change, WORST),
            width_ratio=math.log(wide / thin),
            sine=sine,
            cosine=cosine,
            # In a crossing, the thin vessel's ends leave on opposite sides of the wide one.
            opposite_sides=math.tanh(-8 * (along_c * to_wide).imag * (along_d * to_wide).imag),
            overlap=math.log1p(overlap),
            overlap_across=min(overlap * sine, WORST),
            swelling=swelling,
            further_ends=further_ends,
            thin_tips=thin_tips,
            wide_extent=min(extents[a], extents[b]),
            thin_extent=min(extents[c], extents[d]),
            shortest_spur=shortest_spur,
        )
        for row in range(_COUNT):
            table[row, place] = features[row]
    return table


@lean_kernel
def misfit(frames: EndFrames, one: int, other: int) -> tuple[float, float, float]:
    """How badly two ends fit one vessel: its bend, its sideways jump, and its change of width."""
    _, coords, directions, widths, _ = frames
    rise, run = directions[one, 0] - directions[other, 0], directions[one, 1] - directions[other, 1]
    norm = math.sqrt(rise * rise + run * run) + 1e-9
    down, across = coords[one, 0] - coords[other, 0], coords[one, 1] - coords[other, 1]
    scale = math.sqrt(down * down + across * across) + widths[one] + widths[other]
    return (
        2 * math.acos(min(norm / 2, 1.0)),
        2 * abs(down * run - across * rise) / (norm * scale),
        abs(_log_ratio(widths[one], widths[other])),
    )


@also_in_kernels
def _source(frames: EndFrames, lengths: Floats) -> complex:
    """Where the trees seem to start: the mean place of the segments, weighted by their flow."""
    moment, total = 0j, 1e-9
    for segment, length in enumerate(lengths):
        one, other = source_end(segment), target_end(segment)
        pull = length * (frames.widths[one] * frames.widths[other]) ** 2 + 1e-9
        moment += pull * (_vector(frames.coords, one) + _vector(frames.coords, other))
        total += 2 * pull
    return moment / total


@also_in_kernels
def _vector(rows: Floats, index: int) -> complex:
    return complex(rows[index, 0], rows[index, 1])


@also_in_kernels
def _onto(axis: complex) -> complex:
    """A vector times this has its part along `axis` as real, and its part across as imaginary."""
    return axis.conjugate() * (1 / (math.sqrt(axis.real**2 + axis.imag**2) + 1e-9))


@also_in_kernels
def _log_ratio(width: float, other: float) -> float:
    return math.log((width + 0.5) / (other + 0.5))
