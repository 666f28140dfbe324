"""The vessel graph."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph import (
    arcades,
    corrections,
    drawing,
    export,
    features,
    files,
    graphml,
    haemodynamics,
    history,
    invariants,
    rewiring,
    swc,
    tables,
    walks,
)
from vesselgraph.graph.codes import ARTERY, BIFURCATION, CROSSING, LABELS, ROOT, UNKNOWN, VEIN
from vesselgraph.graph.components import components
from vesselgraph.graph.field import Field
from vesselgraph.graph.ids import checked_id
from vesselgraph.graph.lineage import Lineage
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.polylines import line_lengths, outer_points, step_lengths
from vesselgraph.graph.readonly import ReadOnlyDict
from vesselgraph.graph.scene import Scene
from vesselgraph.graph.schema import ARRAYS, NAMED_ARRAYS, frozen, sealed

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from vesselgraph.imaging.images import ImageSource

# What each derived array is made from. A changed copy of a graph keeps those that still hold.
_LINES, _PAIRS = {"offsets", "point_coords"}, {"segment_nodes", "pair_ends"}
_DERIVED = {
    "_hull": {"scene", "point_coords"},
    "end_points": {"offsets"},
    "node_degrees": {"node_coords", "segment_nodes"},
    "point_segments": {"offsets"},
    "point_steps": _LINES,
    "segment_lengths": _LINES,
    "segment_widths": {"offsets", "point_widths", "point_measured"},
    "trunk_width": {"point_widths"},
    "segment_trees": _PAIRS,
    "segment_vessels": {*_PAIRS, "pair_main"},
    "end_strands": _PAIRS,
    "lineage": _PAIRS,
    "segment_generations": _PAIRS,
    "point_distances": _LINES | _PAIRS,
}


@cache
def _outdated_by(*fields: str) -> list[str]:
    return [name for name, sources in _DERIVED.items() if not sources.isdisjoint(fields)]


@dataclass(frozen=True, eq=False, repr=False)
class VesselGraph:
    """Vessel segments between typed nodes, as immutable flat arrays.

    Segment `s` runs over points `offsets[s]:offsets[s + 1]`, from the position of its source
    node to that of its target. It has two *ends*, numbered `2 * s` (source) and `2 * s + 1`
    (target). A continuation is a pair of ends at one node that blood flows between.

    Attributes
    ----------
    nodes, segments, continuations, points : DataFrame
        The graph as tables, built on request.
    scene : Scene
        What is known of the image, and what made the graph.
    node_coords, node_kinds : array
        `(row, col)` and the kind's code, for each node.
    segment_nodes, segment_labels, segment_confidence, offsets : array
        For each segment: source and target, the label's code, and the chance that it is
        right.
    point_coords, point_widths, point_measured : array
        For each centreline point: `(row, col)`, the width, and whether that was measured.
    pair_ends, pair_probability, pair_main : array
        For each continuation: the upstream and the downstream end, the chance that they
        belong together, and whether one vessel runs through them.
    node_data, segment_data, point_data : mapping of arrays
        Named arrays: see `with_data`.

    Examples
    --------
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> artery, vein = np.zeros((2, 60, 60), bool)
    >>> artery[28:33, 5:55] = vein[5:55, 28:33] = True
    >>> graph = vg.from_masks(artery=artery, vein=vein)
    >>> sorted(graph.segments.label)
    ['artery', 'artery', 'vein', 'vein']
    >>> graph.nodes.query("kind == 'crossing'")[["row", "col"]].round().values.tolist()
    [[30.0, 30.0]]
    """

    scene: Scene
    node_coords: Floats  # (nodes, 2)
    node_kinds: Ints  # indices into KINDS
    segment_nodes: Ints  # (segments, 2): source, target
    segment_labels: Ints  # indices into LABELS
    segment_confidence: Floats  # the probability that the label is right; 0 where unknown
    offsets: Ints  # (segments + 1,)
    point_coords: Floats  # (points, 2)
    point_widths: Floats
    point_measured: Bools  # False in junctions, tips and bridged gaps, where widths are filled in
    pair_ends: Ints  # (continuations, 2): the upstream end, then the downstream one
    pair_probability: Floats
    pair_main: Bools
    node_data: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    segment_data: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    point_data: Mapping[str, Array] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self._store(dict(vars(self)))

    def _store(self, fields: Mapping[str, Any]) -> None:
        for name, value in fields.items():
            if name in ARRAYS:
                value = frozen(value, ARRAYS[name][0])
            elif name in NAMED_ARRAYS:
                value = ReadOnlyDict({key: frozen(array) for key, array in value.items()})
            elif name != "scene":
                raise TypeError(f"a graph has no field {name!r}")
            vars(self)[name] = value

    @classmethod
    def from_paths(
        cls,
        scene: Scene,
        node_coords: Floats,
        segment_nodes: Ints,
        offsets: Ints,
        point_coords: Floats,
        point_widths: Floats,
    ) -> VesselGraph:
        """Bare geometry: no labels, and no kinds or continuations until `find_continuations`.

        Parameters
        ----------
        scene : Scene
        node_coords : array of shape (nodes, 2)
        segment_nodes : array of shape (segments, 2)
            Source and target.
        offsets : array of shape (segments + 1,)
            Where each segment's points start, and then their number.
        point_coords : array of shape (points, 2)
            Each segment's points, both of its nodes included.
        point_widths : array of shape (points,)

        Returns
        -------
        VesselGraph
        """
        return cls(
            scene,
            node_coords=np.reshape(node_coords, (-1, 2)),
            node_kinds=np.zeros(len(node_coords), np.int64),
            segment_nodes=np.reshape(segment_nodes, (-1, 2)),
            segment_labels=np.full(len(segment_nodes), UNKNOWN),
            segment_confidence=np.zeros(len(segment_nodes)),
            offsets=offsets,
            point_coords=np.reshape(point_coords, (-1, 2)),
            point_widths=point_widths,
            point_measured=np.ones(len(point_coords), bool),
            pair_ends=np.empty((0, 2), np.int64),
            pair_probability=np.empty(0),
            pair_main=np.empty(0, bool),
        )

    # What the image was

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the image."""
        return self.scene.shape

    @property
    def disc(self) -> Disc | None:
        """The optic disc, or None if none was given or found."""
        return self.scene.disc

    @property
    def edits(self) -> list[Mapping[str, Any]]:
        """The edits made so far, as JSON values that `apply_edits` takes."""
        return list(self.scene.provenance.get("edits", ()))

    @property
    def field(self) -> Field:
        """The field of view. Where none was given, it is the hull of the vessels."""
        return self.scene.field or self._hull

    @cached_property
    def _hull(self) -> Field:
        return Field.around(self.point_coords, self.shape)

    # Arrays derived on first use

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.node_coords)

    @property
    def n_segments(self) -> int:
        """The number of segments."""
        return len(self.segment_nodes)

    @property
    def n_points(self) -> int:
        """The number of centreline points."""
        return len(self.point_coords)

    @property
    def end_nodes(self) -> Ints:
        """The node at each end."""
        return self.segment_nodes.ravel()

    @cached_property
    def end_points(self) -> Ints:
        """The index of the point at each end."""
        return sealed(outer_points(self.offsets))

    @cached_property
    def node_degrees(self) -> Ints:
        """The number of segment ends at each node."""
        return sealed(np.bincount(self.end_nodes, minlength=self.n_nodes))

    @cached_property
    def point_segments(self) -> Ints:
        """The segment of each point."""
        return sealed(np.arange(self.n_segments).repeat(self.offsets[1:] - self.offsets[:-1]))

    @cached_property
    def point_steps(self) -> Floats:
        """The distance of each point from the one before it; 0 for the first of a segment."""
        return sealed(step_lengths(self.point_coords, self.offsets))

    @cached_property
    def segment_lengths(self) -> Floats:
        """The length of each segment's centreline, in pixels."""
        return sealed(line_lengths(self.point_coords, self.offsets))

    @cached_property
    def segment_widths(self) -> Floats:
        """The mean measured width of each segment, or its filled-in width where it has none."""
        return sealed(self.mean_by_segment(self.point_widths))

    @cached_property
    def trunk_width(self) -> float:
        """The width of the large vessels: a scale that no image size or border changes."""
        return max(float(np.quantile(self.point_widths, 0.95)), 1.0) if self.n_points else 1.0

    @cached_property
    def segment_trees(self) -> Ints:
        """The tree of each segment: trees follow all continuations."""
        return frozen(components(self.n_segments, segment_of(self.pair_ends)))

    @cached_property
    def segment_vessels(self) -> Ints:
        """The vessel of each segment: vessels follow only main continuations."""
        return frozen(components(self.n_segments, segment_of(self.pair_ends[self.pair_main])))

    @cached_property
    def end_strands(self) -> Ints:
        """The strand of each end: the ends that blood flows between at one node share one."""
        return sealed(components(2 * self.n_segments, self.pair_ends))

    @cached_property
    def lineage(self) -> Lineage:
        """The segments as a forest along the flow."""
        return Lineage.of(self)

    @property
    def segment_parents(self) -> Ints:
        """The segment that feeds each one, or -1 at the start of a tree."""
        return self.lineage.parents

    @cached_property
    def segment_generations(self) -> Ints:
        """The number of forks between each segment and the start of its tree."""
        return sealed(self.lineage.sum_upstream(self.lineage.daughters > 1).astype(np.int64))

    @property
    def segment_rooted(self) -> Bools:
        """Whether each segment's tree starts at the disc."""
        at_root = self.node_kinds[self.segment_nodes[:, 0]] == ROOT
        return (np.bincount(self.segment_trees, at_root) > 0)[self.segment_trees]

    @cached_property
    def point_distances(self) -> Floats:
        """The distance of each point from the start of its tree, along the vessels."""
        travelled = self.point_steps.cumsum()
        starts = self.lineage.sum_upstream(self.segment_lengths) - travelled[self.offsets[:-1]]
        return sealed(travelled + starts.repeat(np.diff(self.offsets)))

    def sum_by_segment(self, point_values: Array) -> Floats:
        """Add up one value per point over each segment.

        Parameters
        ----------
        point_values : array of shape (points,)

        Returns
        -------
        array of shape (segments,)
        """
        sums: Floats = np.add.reduceat(point_values, self.offsets[:-1], dtype=np.float64)
        return sums

    def mean_by_segment(self, point_values: Array) -> Floats:
        """Average over each segment's measured points, or over all of them where it has none.

        Parameters
        ----------
        point_values : array of shape (points,)

        Returns
        -------
        array of shape (segments,)
        """
        has_measured = self.sum_by_segment(self.point_measured) > 0
        counted = self.point_measured | ~has_measured[self.point_segments]
        totals = self.sum_by_segment(np.where(counted, point_values, 0))
        return totals / self.sum_by_segment(counted)

    def path(self, segment: int) -> Floats:
        """The `(row, col)` points of one segment, from source to target.

        Parameters
        ----------
        segment : int
            A segment id.

        Returns
        -------
        array of shape (points, 2)
        """
        segment = checked_id(segment, self.n_segments, "segment")
        return self.point_coords[self.offsets[segment] : self.offsets[segment + 1]]

    # Tables, built anew on each request

    @property
    def nodes(self) -> pd.DataFrame:
        """By node id: row, col, kind, degree, and the named node arrays."""
        return tables.nodes(self)

    @property
    def segments(self) -> pd.DataFrame:
        """By segment id: source, target, label, confidence, length_px, width_px, and more.

        The others are vessel, tree, parent, generation, rooted, and the named segment arrays.
        """
        return tables.segments(self)

    @property
    def continuations(self) -> pd.DataFrame:
        """One row a pair of ends: node, segment_a, end_a, segment_b, end_b, probability, main."""
        return tables.continuations(self)

    @property
    def points(self) -> pd.DataFrame:
        """In path order: segment, row, col, width_px, measured, distance_px, and named arrays."""
        return tables.points(self)

    # New graphs

    def replace(self, **changes: Any) -> VesselGraph:
        """A copy with other arrays or another scene. Nothing is checked: see `check`.

        Parameters
        ----------
        **changes
            New values for fields of the graph, by name.

        Returns
        -------
        VesselGraph
        """
        graph = self._copy_for(changes)
        graph._store(changes)
        return graph

    def _adopt(self, **arrays: Array) -> VesselGraph:
        """`replace`, without a copy, for new contiguous arrays of the right types."""
        graph = self._copy_for(arrays)
        for array in arrays.values():
            array.setflags(write=False)
        vars(graph).update(arrays)
        return graph

    def _copy_for(self, changes: Mapping[str, Any]) -> VesselGraph:
        graph = object.__new__(type(self))
        fields = vars(graph)
        fields.update(vars(self))
        for name in _outdated_by(*changes):
            fields.pop(name, None)
        return graph

    def with_data(
        self,
        *,
        nodes: Mapping[str, Array] | None = None,
        segments: Mapping[str, Array] | None = None,
        points: Mapping[str, Array] | None = None,
    ) -> VesselGraph:
        """Attach named arrays, one row per node, segment or point. They are saved too.

        Parameters
        ----------
        nodes, segments, points : mapping of arrays, optional
            Numbers or text. A name replaces an earlier array of that name, and may not be that
            of a built-in column.

        Returns
        -------
        VesselGraph

        Examples
        --------
        >>> import numpy as np
        >>> import vesselgraph as vg
        >>> mask = np.zeros((20, 60), bool)
        >>> mask[8:13, 5:55] = True
        >>> graph = vg.from_masks(vessels=mask)
        >>> graph.with_data(segments={"grade": np.array([2])}).segments.grade.tolist()
        [2]
        """
        graph = self.replace(
            node_data={**self.node_data, **(nodes or {})},
            segment_data={**self.segment_data, **(segments or {})},
            point_data={**self.point_data, **(points or {})},
        )
        invariants.check_named_arrays(graph)
        return graph

    # Walks

    nearest = walks.nearest
    nearest_node = walks.nearest_node
    upstream = walks.upstream
    downstream = walks.downstream
    arcade = arcades.arcade
    profile = walks.profile
    flow = haemodynamics.flow

    # Edits

    subgraph = corrections.subgraph
    remove = corrections.remove
    relabel = corrections.relabel
    with_disc = corrections.with_disc
    with_fovea = corrections.with_fovea
    make_fork = rewiring.make_fork
    make_crossing = rewiring.make_crossing
    join = rewiring.join
    apply_edits = history.apply_edits
    ids_from = history.ids_from

    # Out of the library

    def check(self) -> None:
        """Raise VesselGraphError, naming the rule, if an invariant is broken."""
        invariants.check(self)

    def to_masks(self) -> VesselMaps:
        """Draw the graph as bool masks. A crossing is in both `artery` and `vein`.

        Returns
        -------
        VesselMaps
            Of the image's shape.
        """
        return drawing.to_masks(self)

    def to_networkx(self, *, directed: bool = False) -> nx.MultiGraph | nx.DiGraph:
        """The graph for networkx, as it is drawn or as blood flows.

        Parameters
        ----------
        directed : bool
            By default, a `MultiGraph` whose edge keys are segment ids, which `from_networkx`
            reads back; its paths may turn at a crossing. With True, a `DiGraph` that is a forest
            along the flow. A crossing, or the place where a loop closes, is then a node for each
            vessel: the extra ones get new ids, and `node` and `segment` hold the graph's own.

        Returns
        -------
        networkx.MultiGraph or networkx.DiGraph
            Nodes and edges carry the columns of `nodes` and `segments`. Edges also have their
            points: `path`, `widths_px`, `measured` and `point_data`.
        """
        return export.to_forest(self) if directed else export.to_networkx(self)

    to_arrays = features.to_arrays
    to_graphml = graphml.write_graphml
    to_swc = swc.write_swc

    def to_skan(self) -> Any:
        """A `skan.Skeleton` of the centrelines, drawn on the image's pixels."""
        return export.to_skan(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole graph to one file, atomically. `vesselgraph.load` reads it.

        Parameters
        ----------
        path : path
            By convention, it ends in `.vgz`.
        """
        files.save(self, path)

    def plot(
        self,
        image: ImageSource | None = None,
        *,
        color: str | ArrayLike = "label",
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the graph.

        Parameters
        ----------
        image : path or array, optional
            The picture to draw over.
        color : str or array
            A column of `segments`, or one value a segment. Measures get a colour bar; words,
            bools and ids get a colour each. NaN is grey.
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from vesselgraph.plot.overlay import plot_graph

        return plot_graph(self, image, color=color, ax=ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VesselGraph) and files.same_content(self, other)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that arrays are read-only again in another process.
        return type(self), tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def __repr__(self) -> str:
        labels = np.bincount(self.segment_labels, minlength=len(LABELS))
        return (
            f"<VesselGraph {self.shape[0]}×{self.shape[1]}: {self.n_segments} segments "
            f"({labels[ARTERY]} artery, {labels[VEIN]} vein, {labels[UNKNOWN]} unknown), "
            f"{(self.node_kinds == BIFURCATION).sum()} bifurcations, "
            f"{(self.node_kinds == CROSSING).sum()} crossings, "
            f"{self.segment_trees.max(initial=-1) + 1} trees, "
            f"{'with' if self.disc else 'no'} disc>"
        )
