"""The optic disc, found without a network."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.choices import Variant, is_paper
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.creases import canny_edges, gradient_directions
from vesselgraph.imaging.enhance import log_brightness, segment_vessels
from vesselgraph.imaging.view import (
    View,
    blur,
    field_view,
    fill_surround,
    resize,
    round_element,
    shrink_field,
)

_SIDE_PX = 256  # lengths below are in pixels of a view this wide
_RADII = np.geomspace(11, 46, 17)
_MARGIN = 28  # how far outside the frame a centre may lie
_LEAST_ARC = 0.3  # less of a rim does not fix a circle
# The rest were tuned on training images.
_CLEARED_RADII, _HALO_RADII = 1.08, 1.5  # the disc with its rim, and the paper's margin
_ALONG_RIM = 0.85  # the cosine between a vessel's normal and the radius, where it is an arc
_FUZZ = 0.08  # of the radius, on a grid of half the size: real discs are that far from round
_BRIGHT_IN_GREY = 0.7  # the trust in a bright circle: most grey images are near-infrared
_USUAL_RADIUS, _LOG_RADIUS_SPREAD = 20, 0.8  # loose, since fields run from 30° to 60°
_TRUNKS_FROM_CENTRE = 26, 110  # nearer, vessels wind; further, the arcades turn away
# A bend in a vessel can pass for part of a rim, but hardly for a whole one.
_ARCS, _LEAST_SCORES = (0.7, 0.9), (0.19, 0.1)


def find_disc(
    pixels: Array,
    *,
    field: Bools | None = None,
    vessels: Bools | None = None,
    variant: Variant = "default",
) -> Disc | None:
    """The optic disc of an 8-bit grey or RGB picture, or None if it shows none.

    Canny edges vote for circles in a fuzzy Hough transform. The default takes the circle, dark or
    bright, that has the best rim and that the vessels radiate from. The paper's variant takes
    the best circle around the largest cluster of bright pixels, whether or not it is a disc.
    The field and the vessels are found if not given.
    """
    view = field_view(pixels, field, _SIDE_PX)
    if is_paper(variant):
        circle = _circle_near_brightest(view)
    else:
        vessels = segment_vessels(pixels, field=field) if vessels is None else vessels
        circle = _circle_near_vessels(view, pixels, vessels)
    if circle is None:
        return None
    row, col, radius = circle
    return view.frame.locate_disc(Disc(row - _MARGIN, col - _MARGIN, radius))


def remove_disc(vessels: Bools, disc: Disc | None, *, variant: Variant = "default") -> Bools:
    """The vessels without the disc and what its surroundings add to a segmentation.

    The paper's variant clears 1.5 radii. The default clears 1.08, and from there to 1.5 only
    what runs around the disc: its rim would join an artery to a vein.
    """
    kept = vessels.copy()
    if disc is None:
        return kept
    coords = np.argwhere(vessels)
    radii = disc.distance(coords) / disc.radius
    coords, radii = coords[radii < _HALO_RADII], radii[radii < _HALO_RADII]
    if len(coords) and not is_paper(variant):
        corner = np.maximum(coords.min(axis=0) - 12, 0)
        around = vessels[tuple(map(slice, corner, coords.max(axis=0) + 12, strict=True))]
        across = np.dstack(gradient_directions(around, 1.5, 3))[tuple((coords - corner).T)]
        outwards = np.abs((across * (coords - (disc.row, disc.col))).sum(axis=1))
        coords = coords[(radii < _CLEARED_RADII) | (outwards > _ALONG_RIM * radii * disc.radius)]
    kept[tuple(coords.T)] = False
    return kept


def brightest_cluster(grey: Array, field: Bools, *, reach: int = 3) -> tuple[float, float]:
    """The centroid of the largest cluster of the brightest 5%, linking pixels within `reach`."""
    bright = field & (grey >= np.percentile(grey[field], 95))
    _, clusters = cv2.connectedComponents(cv2.dilate(bright.astype(np.uint8), round_element(reach)))
    largest = np.bincount(clusters[bright].astype(np.intp)).argmax()
    row, col = np.argwhere(bright & (clusters == largest)).mean(axis=0)
    return float(row), float(col)


def fuzzy_hough(edges: Array, pulls: Array, radii: Array, shape: tuple[int, ...]) -> Array:
    """Votes for circles, by radius and centre, as a share of a whole rim of weight 1.

    Each edge votes for the centre that lies a radius away along its pull, with the pull's length
    as weight. Centres nearby share in the vote by a Gaussian membership that widens with the
    radius, so a rim need not be quite round.
    """
    weights = np.hypot(*pulls.T)
    directions = pulls / weights[:, None]
    votes = np.empty((len(radii), *shape), np.float32)
    coarse = (np.array(shape) + 1) // 2  # the fuzz is wide, so cells of 2 × 2 will do
    for plane, radius in zip(votes, radii, strict=True):
        centres = np.floor((edges + radius * directions + 0.5) / 2).astype(np.intp)
        inside = ((centres >= 0) & (centres < coarse)).all(axis=1)
        cells = np.bincount(centres[inside] @ (coarse[1], 1), weights[inside], coarse.prod())
        fuzz = _FUZZ * radius
        shared = blur(cells.reshape(coarse).astype(np.float32), fuzz) * float(fuzz**2 / radius)
        plane[:] = resize(shared, tuple(2 * coarse))[: shape[0], : shape[1]]
    return votes


def vessel_convergence(weight: Array, *, near: float, far: float) -> Array:
    """How much of the lines in `weight`, from `near` to `far` around each pixel, points at it."""
    down, right = gradient_directions(weight, 0.7, 1.5)
    along = -weight * (right + 1j * down) ** 2  # doubled angles, since a line has no sense
    rows, cols = np.ogrid[-int(far) : int(far) + 1, -int(far) : int(far) + 1]
    distance = np.hypot(rows, cols)
    ring = np.maximum(1 - distance / far, 0) / np.maximum(distance, 1)
    ring[distance < near] = 0
    radial = ring / ring.sum() * np.exp(2j * np.arctan2(rows, cols))
    real, imaginary = (
        cv2.filter2D(part(along), -1, part(radial), borderType=cv2.BORDER_CONSTANT)
        for part in (np.real, np.imag)
    )
    convergence: Array = real + imaginary
    return convergence


def _best_circle(scores: Array) -> Array:
    size, row, col = np.unravel_index(scores.argmax(), scores.shape)
    return np.array([row, col, _RADII[size]])


def _circle_near_brightest(view: View) -> Array | None:
    row, col = brightest_cluster(view.grey, view.field)
    rows, cols = np.indices(view.grey.shape)
    region = view.field & (np.maximum(abs(rows - row), abs(cols - col)) <= _SIDE_PX / 6)
    edges, gradients = canny_edges(view.grey, region)
    pulls = gradients / np.hypot(*gradients.T)[:, None]
    region = np.pad(region, _MARGIN)
    edges, pulls = np.vstack([edges, edges]), np.vstack([pulls, -pulls])  # bright or dark
    votes = fuzzy_hough(edges + _MARGIN, pulls, _RADII, region.shape)
    return _best_circle(np.where(region, votes, 0)) if len(edges) else None


def _circle_near_vessels(view: View, pixels: Array, vessels: Bools) -> Array | None:
    inside = shrink_field(view.field, 2)
    grey = fill_surround(view.grey, inside)
    if pixels.ndim == 3:  # the rim is plainest in red, unless that is saturated
        red = fill_surround(resize(pixels[view.frame.box][..., 0], grey.shape), inside)
        looks = [(_without_vessels(red, 7) + _without_vessels(grey, 7), 1.0)]
    else:  # dark in the near infrared, bright in a red-free photograph
        looks = [(-_without_vessels(grey, 5), 1.0), (_without_vessels(grey, 7), _BRIGHT_IN_GREY)]
    prior = _prior(grey, inside, view.reduce(vessels))
    best, chosen = 0.0, None
    for image, trust in looks:
        score, circle = _candidate(image, inside, prior)
        if trust * score > best:
            best, chosen = trust * score, circle
    return chosen


def _prior(grey: Array, field: Bools, vessels: Array) -> Array:
    """How plausible each circle is before its rim is seen, by radius and centre."""
    # Depth favours the trunks, which meet at the disc, over the twigs around the fovea.
    weight = vessels * np.sqrt(_without_vessels(grey, 7) - log_brightness(grey))
    weight = np.pad(weight / max(float(weight.mean(where=field)), 1e-6), _MARGIN)
    near, far = _TRUNKS_FROM_CENTRE
    convergence = np.maximum(blur(vessel_convergence(weight, near=near, far=far), 6), 0)
    # A disc at the edge has fewer votes to gather.
    seen = np.maximum(blur(np.pad(field, _MARGIN).astype(np.float32), 16), 0.3)
    size = np.exp(-0.5 * (np.log(_RADII / _USUAL_RADIUS) / _LOG_RADIUS_SPREAD) ** 2).astype(
        np.float32
    )
    prior: Array = size[:, None, None] * (np.cbrt(convergence) / seen**0.87)
    return prior


def _candidate(image: Array, field: Bools, prior: Array) -> tuple[float, Array]:
    """The best bright circle and its score, which is 0 if it does not pass for a disc."""
    edges, gradients = canny_edges(image, field)
    edges, length = edges + _MARGIN, np.hypot(*gradients.T)[:, None]
    pulls = gradients / length * np.tanh(length / 3)  # so that no few strong edges outvote a rim
    scores = fuzzy_hough(edges, pulls, _RADII, prior.shape[1:]) * prior
    circle = _best_circle(scores)
    near = np.hypot(*(edges - circle[:2]).T) < 2.2 * circle[2]  # all that the fit can reach
    edges, pulls = edges[near], pulls[near]
    circle = _fit_rim(circle, edges, pulls)
    arc, support = _rim_support(circle, edges, pulls, np.pad(field, _MARGIN))
    score = float(scores.max()) * support
    passes = arc >= _LEAST_ARC and score >= np.interp(arc, _ARCS, _LEAST_SCORES)
    return score if passes else 0.0, circle


def _without_vessels(grey: Array, width: int) -> Array:
    return log_brightness(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, round_element(width)))


def _fit_rim(circle: Array, edges: Array, pulls: Array) -> Array:
    """Settle a slightly oval outline on the edges near a circle, and give its mean circle."""
    circle, oval = circle.astype(float), np.zeros(2)
    for tolerance in (0.25, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1):  # of the radius, as the fit settles
        offsets = edges - circle[:2]
        angle = np.arctan2(*offsets.T)
        sin, cos = np.sin(angle), np.cos(angle)
        terms = np.column_stack([sin, cos, np.ones_like(sin), 2 * sin * cos, cos**2 - sin**2])
        miss = np.hypot(*offsets.T) - circle[2] - terms[:, 3:] @ oval
        inwards = np.maximum(-(pulls * terms[:, :2]).sum(axis=1), 0)
        weights = inwards**2 * np.exp(-0.5 * (miss / (tolerance * circle[2])) ** 2)
        # Damped, since half a rim does not fix five numbers.
        damping = np.diag([0.03, 0.03, 0.03, 0.1, 0.1]) * (weights.sum() + 1e-9)
        step = np.linalg.solve(
            terms.T * weights @ terms + damping,
            terms.T @ (weights * miss) - damping @ np.r_[0, 0, 0, oval],
        )
        circle, oval = circle + step[:3], oval + step[3:]
    return circle


def _rim_support(circle: Array, edges: Array, pulls: Array, field: Bools) -> tuple[float, float]:
    """The share of a circle that lies in the field, and the share of that which has an edge."""
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    outwards = np.column_stack([np.sin(angles), np.cos(angles)])
    rim = circle[:2] + circle[2] * outwards
    seen = field[tuple(np.clip(np.rint(rim), 0, np.array(field.shape) - 1).astype(np.intp).T)]
    near = np.hypot(*(edges[:, None] - rim).T) < 0.13 * circle[2] + 0.5
    facing = -outwards @ pulls.T > 0.9 * np.hypot(*pulls.T)
    return float(seen.mean()), (near & facing).any(axis=1)[seen].sum() / max(seen.sum(), 1)
