"""Edits of segments and landmarks. Each gives a valid graph, and leaves the rest as it was.

Each function is also a method of the graph: `graph.remove(ids)`. An edit that would change
nothing returns the graph itself.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import LABELS, Label
from vesselgraph.graph.editing import part_strands, select_continuations, select_segments
from vesselgraph.graph.history import recorded, tracked
from vesselgraph.graph.ids import Ids, segment_mask, tree_mask
from vesselgraph.graph.numbering import segment_of, side_of
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.side import with_landmarks_moved
from vesselgraph.graph.trees import moved_by_disc, pin_starts, root_trees
from vesselgraph.graph.walks import downstream, labelled

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def remove(graph: VesselGraph, ids: Ids) -> VesselGraph:
    """Delete segments. What they fed keeps its direction, as trees of its own.

    Where a junction is left with one vessel, its two segments become one.

    Parameters
    ----------
    graph : VesselGraph
    ids : segment ids or bool mask

    Returns
    -------
    VesselGraph
        Renumbered: see `ids_from`.

    Examples
    --------
    >>> import vesselgraph as vg
    >>> artery, vein = np.zeros((2, 60, 60), bool)
    >>> artery[28:33, 5:55] = vein[5:55, 28:33] = True
    >>> graph = vg.from_masks(artery=artery, vein=vein)
    >>> graph.remove(graph.segments.label == "vein").segments.label.tolist()
    ['artery']
    """
    gone = segment_mask(graph, ids)
    if not gone.any():
        return graph
    # A field that is estimated from the vessels must not shrink with them.
    edited = tracked(graph).replace(scene=graph.scene.replace(field=graph.field))
    edited = part_strands(select_segments(_fed_from_other_side(edited, gone), ~gone))
    edited = root_trees(pin_starts(edited))
    return recorded(graph, edited, "remove", ids=np.flatnonzero(gone).tolist())


def subgraph(
    graph: VesselGraph,
    *,
    label: Label | None = None,
    tree: Ids | None = None,
    segments: Ids | None = None,
) -> VesselGraph:
    """The part that meets every condition given: `remove` of all else.

    Parameters
    ----------
    graph : VesselGraph
    label : {"artery", "vein", "unknown"}, optional
    tree : int or several, optional
        Values of `graph.segments.tree`.
    segments : segment ids or bool mask, optional

    Returns
    -------
    VesselGraph
        Of the same image, field and landmarks.
    """
    kept = labelled(graph, label)
    if tree is not None:
        kept &= tree_mask(graph, tree)
    if segments is not None:
        kept &= segment_mask(graph, segments)
    return remove(graph, ~kept)


def relabel(
    graph: VesselGraph,
    tree: Ids | None = None,
    label: Label | None = None,
    *,
    segments: Ids | None = None,
    subtree: int | None = None,
) -> VesselGraph:
    """Give a tree, some segments or a subtree a label, with full confidence.

    Ids and continuations stay. Where an artery then feeds a vein, `make_crossing` parts them.

    Parameters
    ----------
    graph : VesselGraph
    tree : int or several, optional
        Values of `graph.segments.tree`.
    label : {"artery", "vein", "unknown"}
        "unknown" has a confidence of 0.
    segments : segment ids or bool mask, optional
    subtree : int, optional
        A segment id: it and all that it feeds.

    Returns
    -------
    VesselGraph

    Examples
    --------
    >>> import vesselgraph as vg
    >>> mask = np.zeros((20, 60), bool)
    >>> mask[8:13, 5:55] = True
    >>> graph = vg.from_masks(vessels=mask)
    >>> graph.relabel(0, "vein").segments.label.tolist()
    ['vein']
    >>> graph.relabel(subtree=graph.nearest(10, 30), label="artery").segments.label.tolist()
    ['artery']
    """
    require_choice("label", label, LABELS)
    if sum(choice is not None for choice in (tree, segments, subtree)) != 1:
        raise VesselGraphError("give one of tree, segments= and subtree=")
    if subtree is not None:
        segments = downstream(graph, subtree)
    chosen = tree_mask(graph, tree) if tree is not None else segment_mask(graph, segments)  # type: ignore[arg-type]
    if labelled(graph, label)[chosen].all():
        return graph
    confidence = 0.0 if label == "unknown" else 1.0
    edited = graph.replace(
        segment_labels=np.where(chosen, LABELS.index(str(label)), graph.segment_labels),
        segment_confidence=np.where(chosen, confidence, graph.segment_confidence),
    )
    return recorded(graph, edited, "relabel", segments=np.flatnonzero(chosen).tolist(), label=label)


def with_disc(graph: VesselGraph, disc: Disc | None) -> VesselGraph:
    """Move the disc. The trees that would start elsewhere are rooted again.

    Parameters
    ----------
    graph : VesselGraph
    disc : Disc or None

    Returns
    -------
    VesselGraph
        Perhaps renumbered: see `ids_from`.
    """
    if disc == graph.disc:
        return graph
    edited = with_landmarks_moved(tracked(graph), disc=disc)
    moved = moved_by_disc(graph, edited)
    edited = root_trees(pin_starts(edited, ~moved.repeat(2)))
    return recorded(graph, edited, "with_disc", disc=disc and list(dataclasses.astuple(disc)))


def with_fovea(graph: VesselGraph, fovea: tuple[float, float] | None) -> VesselGraph:
    """Move the fovea. The eye's side follows it, unless that was stated.

    Parameters
    ----------
    graph : VesselGraph
    fovea : (row, col) or None

    Returns
    -------
    VesselGraph
    """
    edited = with_landmarks_moved(graph, fovea=fovea)
    if (place := edited.scene.fovea) == graph.scene.fovea:
        return graph
    return recorded(graph, edited, "with_fovea", fovea=place and list(place))


def _fed_from_other_side(graph: VesselGraph, gone: Bools) -> VesselGraph:
    """Where two ways of a loop meet and the one that fed the rest goes, the other takes over."""
    mothers, others = graph.pair_ends.T
    heirs = (side_of(others) == 1) & gone[segment_of(mothers)] & ~gone[segment_of(others)]
    feeder = np.arange(2 * graph.n_segments)
    feeder[mothers[heirs]] = others[heirs]
    graph = graph.replace(pair_ends=np.column_stack((feeder[mothers], others)))
    return select_continuations(graph, feeder[mothers] != others)
