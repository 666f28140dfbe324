"""GraphML, for networkx, igraph, Gephi and Cytoscape, and back."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from vesselgraph.atomic import atomic_path
from vesselgraph.graph.export import POINT_ATTRIBUTES, from_networkx, to_networkx
from vesselgraph.graph.field import Field
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.scene import Scene
from vesselgraph.graph.schema import NAMED_ARRAYS

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

SUFFIX = ".graphml"
_SCALARS = ("eye", "modality", "um_per_px")  # the graph's other attributes are JSON text


def write_graphml(graph: VesselGraph, path: str | os.PathLike[str]) -> None:
    """Write the multigraph of `to_networkx` as GraphML. Edge ids are segment ids.

    GraphML holds only scalars, so arrays (`path`, `widths_px`) and the continuations are JSON text.
    A segment's direction is in `source_node` and `target_node`.

    Parameters
    ----------
    graph : VesselGraph
    path : path
        If it ends in `.graphml`, `vesselgraph.load` reads the whole graph back.
    """
    import networkx as nx

    network = to_networkx(graph)
    scene = network.graph.pop("scene")
    network.graph |= dataclasses.asdict(scene)
    network.graph["named_arrays"] = {
        attribute: {name: (array.dtype.str, array.ndim) for name, array in named.items()}
        for attribute in NAMED_ARRAYS
        if (named := getattr(graph, attribute))
    }
    for *_, edge in network.edges(data=True):
        # Readers keep these two names for the edge's own ends.
        edge["source_node"], edge["target_node"] = edge.pop("source"), edge.pop("target")
    edges = (edge for *_, edge in network.edges(data=True))
    for attributes in (network.graph, *network.nodes.values(), *edges):
        scalars = _as_scalars(attributes)
        attributes.clear()
        attributes.update(scalars)
    with atomic_path(path) as partial:
        nx.write_graphml_xml(network, partial)


def read_graphml(path: str | os.PathLike[str]) -> VesselGraph:
    """What `write_graphml` wrote. `files.load` explains its errors."""
    import networkx as nx

    network = nx.read_graphml(path, node_type=int, force_multigraph=True)
    stated = {
        name: json.loads(value) if name not in _SCALARS and isinstance(value, str) else value
        for name, value in network.graph.items()
    }
    shape, field, disc = tuple(stated["shape"]), stated.get("field"), stated.get("disc")
    known: dict[str, Any] = {name: stated.get(name) for name in (*_SCALARS, "fovea")}
    scene = Scene(
        shape,
        field=field and Field(shape, field["flips"], field["estimated"]),
        disc=disc and Disc(**disc),
        **known,
        quality=stated["quality"],
        provenance=stated["provenance"],
    )
    network.graph = stated | {"scene": scene}
    for *_, edge in network.edges(data=True):
        edge["source"], edge["target"] = edge.pop("source_node"), edge.pop("target_node")
        edge |= {name: json.loads(edge[name]) for name in POINT_ATTRIBUTES}
    graph = from_networkx(network)
    for attribute, types in stated.get("named_arrays", {}).items():
        named = dict(getattr(graph, attribute))
        for name in named.keys() & types.keys():
            dtype, dimensions = types[name]
            rows = named[name]
            as_text = dimensions > rows.ndim
            named[name] = np.array([json.loads(row) for row in rows] if as_text else rows, dtype)
        graph = graph.replace(**{attribute: named})
    return graph


def _as_scalars(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value if np.isscalar(value) else json.dumps(value, default=lambda it: it.tolist())
        for name, value in attributes.items()
        if value is not None
    }
