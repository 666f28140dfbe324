"""Export to GraphML, for networkx, igraph, Gephi and Cytoscape."""

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from vesselgraph.atomic import atomic_path
from vesselgraph.graph.model import VesselGraph


def write_graphml(graph: VesselGraph, path: str | os.PathLike[str]) -> None:
    """Write the multigraph of `to_networkx` as GraphML. Edge ids are segment ids.

    GraphML holds only scalars, so arrays (`path`, `widths_px`) and the continuations are JSON text.
    A segment's direction is in `source_node` and `target_node`.
    """
    import networkx as nx

    network = graph.to_networkx()
    scene = network.graph.pop("scene")
    network.graph |= {field.name: getattr(scene, field.name) for field in dataclasses.fields(scene)}
    network.graph |= {"field": None, "disc": scene.disc and dataclasses.asdict(scene.disc)}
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


def _as_scalars(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value if np.isscalar(value) else json.dumps(value, default=np.ndarray.tolist)
        for name, value in attributes.items()
        if value is not None
    }
