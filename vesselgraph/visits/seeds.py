"""First guesses at an alignment, each good near one junction.

Two neighbouring junctions in each graph fix a turn, a scale and a shift. Where the arms of both
agree with that turn, the guess is tried on the vessels around them. For poor
photographs with few junctions, each is also tried alone, as if one upright camera took both.
"""

import math
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import lean_kernel
from vesselgraph.visits.sketch import MOST_ARMS, Places, Sketch, nearest_sample

NEIGHBOURS = 14  # the junctions that each is paired with
NEARBY_SAMPLES = 80  # a guess is tried on every other sample around its junction, this many
# The least cosines: of arms with their partners, on average; of the turn that the arms suggest
# with the turn that the two junctions fix; and of a vessel with its partner.
ARMS_AGREE = math.cos(math.radians(17))
TURNS_AGREE = math.cos(math.radians(16))
VESSELS_AGREE = math.cos(math.radians(22))
MOST_SCALE = 3.2  # between the two graphs' units, whatever the size of their pixels
# In units.
SHORTEST_BASE = 3.0  # closer junctions fix no scale
TOLERANCE = 0.7


class Seed(NamedTuple):
    """Near `centre`, a moving place z lies at `target + factor * (z - centre)`."""

    centre: complex
    target: complex
    factor: complex


class _Vessels(NamedTuple):
    """What a guess is tried on. Ours are moving, and theirs fixed."""

    nearby: Ints  # our samples around each of our junctions
    our_places: Places
    our_headings: Places
    their_places: Places
    their_headings: Places
    table: Ints
    corner: complex


def find_seeds(fixed: Sketch, moving: Sketch, *, junctions: int, count: int) -> list[Seed]:
    """Up to `count` guesses, the likeliest first, from each sketch's first `junctions`."""
    ours, theirs = moving.junctions[:junctions], fixed.junctions[:junctions]
    if not (len(ours) and len(theirs)):
        return []
    turns = np.zeros((len(ours), len(theirs), MOST_ARMS), np.complex128)
    _suggest_turns(moving.arms[:junctions], fixed.arms[:junctions], turns)
    nearby = 2 * _closest(_squared_distances(ours, moving.places[::2]), NEARBY_SAMPLES)
    support, guesses = np.zeros(len(ours)), np.zeros((len(ours), 2), np.complex128)
    _try_guesses(
        turns,
        ours,
        *_neighbours(ours),
        theirs,
        *_neighbours(theirs),
        complex(_units_across(fixed) / _units_across(moving)),
        _Vessels(
            nearby, moving.places, moving.headings, fixed.places, fixed.headings, *fixed.lookup
        ),
        support,
        guesses,
    )
    best = np.argsort(-support, kind="stable")[:count]
    return [Seed(ours[index], *guesses[index]) for index in best if support[index] > 0]


def _units_across(sketch: Sketch) -> float:
    return sketch.graph.field.diameter_px / sketch.unit_px


def _squared_distances(these: Places, those: Places) -> Floats:
    squares: Floats = (these.real[:, None] - those.real) ** 2
    return squares + (these.imag[:, None] - those.imag) ** 2


def _closest(distances: Floats, count: int) -> Ints:
    count = min(count, distances.shape[1])
    return np.ascontiguousarray(np.argpartition(distances, count - 1, axis=1)[:, :count])


def _neighbours(junctions: Places) -> tuple[Ints, Places]:
    """Each junction's neighbours, and its bearing to each: zero for one that is too close."""
    squares = _squared_distances(junctions, junctions)
    neighbours = _closest(np.where(squares < SHORTEST_BASE**2, np.inf, squares), NEIGHBOURS)
    steps = junctions[neighbours] - junctions[:, None]
    lengths = np.abs(steps)
    return neighbours, steps / np.where(lengths < SHORTEST_BASE, np.inf, lengths)


@lean_kernel
def _suggest_turns(moving_arms: Places, fixed_arms: Places, turns: Places) -> None:
    """For each pair of junctions, list the turns that lay arms on arms. The rest stays zero."""
    for ours in range(len(moving_arms)):
        degree = 3 if moving_arms[ours, 3] == 0 else 4
        for theirs in range(len(fixed_arms)):
            if degree != (3 if fixed_arms[theirs, 3] == 0 else 4):
                continue
            found = 0
            for shift in range(degree):
                total = 0j
                for arm in range(degree):
                    partner = arm + shift if arm + shift < degree else arm + shift - degree
                    total += fixed_arms[theirs, partner] * moving_arms[ours, arm].conjugate()
                length = math.sqrt(total.real**2 + total.imag**2)
                if length > ARMS_AGREE * degree:
                    turns[ours, theirs, found] = total * (1 / length)
                    found += 1


@lean_kernel
def _suggests(turns: Places, ours: int, theirs: int, turn: complex) -> bool:
    for index in range(MOST_ARMS):
        suggested = turns[ours, theirs, index]
        if suggested == 0:
            break
        if suggested.real * turn.real + suggested.imag * turn.imag > TURNS_AGREE:
            return True
    return False


@lean_kernel
def _try_guesses(
    turns: Places,
    our_junctions: Places,
    our_neighbours: Ints,
    our_bearings: Places,
    their_junctions: Places,
    their_neighbours: Ints,
    their_bearings: Places,
    same_camera: complex,
    vessels: _Vessels,
    support: Floats,
    guesses: Places,
) -> None:
    """Keep, for each of our (moving) junctions, the target and factor with the most support."""
    for ours in range(len(our_junctions)):
        centre = our_junctions[ours]
        for theirs in range(len(their_junctions)):
            if turns[ours, theirs, 0] == 0:
                continue
            target = their_junctions[theirs]
            if _suggests(turns, ours, theirs, 1 + 0j):
                _try_guess(ours, centre, target, same_camera, vessels, support, guesses)
            for i in range(our_neighbours.shape[1]):
                for j in range(their_neighbours.shape[1]):
                    turn = their_bearings[theirs, j] * our_bearings[ours, i].conjugate()
                    our_next, their_next = our_neighbours[ours, i], their_neighbours[theirs, j]
                    if not (
                        _suggests(turns, ours, theirs, turn)
                        and _suggests(turns, our_next, their_next, turn)
                    ):
                        continue
                    factor = (their_junctions[their_next] - target) / (
                        our_junctions[our_next] - centre
                    )
                    if 1 / MOST_SCALE < abs(factor) < MOST_SCALE:
                        _try_guess(ours, centre, target, factor, vessels, support, guesses)


@lean_kernel
def _try_guess(
    junction: int,
    centre: complex,
    target: complex,
    factor: complex,
    vessels: _Vessels,
    support: Floats,
    guesses: Places,
) -> None:
    scale = abs(factor)
    # Shrinking lays any vessel near another, so the tolerance shrinks too.
    tolerance, hits = TOLERANCE * min(scale, 1.0), 0.0
    for sample in vessels.nearby[junction]:
        place = target + factor * (vessels.our_places[sample] - centre)
        partner = nearest_sample(vessels.table, vessels.corner, place)
        if partner < 0:
            continue
        along = vessels.their_headings[partner].conjugate()
        if abs((vessels.our_headings[sample] * factor * along).real) > VESSELS_AGREE * scale:
            offset = ((place - vessels.their_places[partner]) * along).imag
            hits += max(1 - (offset / tolerance) ** 2, 0.0)
    if hits > support[junction]:
        support[junction], guesses[junction, 0], guesses[junction, 1] = hits, target, factor
