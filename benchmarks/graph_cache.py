"""Graphs of the data's photographs, analysed once and kept as `<set>/<split>/<id>.vgz`.

Empty the folder after any change to the weights, the tracing or the widths.
"""

from collections.abc import Callable
from pathlib import Path

import networkx as nx
import pandas as pd

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from vesselgraph.arrays import Array

Shot = tuple[Case, vg.VesselGraph | None]


def cached_graph(
    case: Case, cache: Path, variant: str = "", change: Callable[[Array], Array] | None = None
) -> vg.VesselGraph | None:
    """None for a picture that `analyze` refuses. A `variant` names a `change` to its pixels."""
    path = cache / variant / case.split / f"{case.id}.vgz"
    refusal = path.with_suffix(".refused")
    if not (path.exists() or refusal.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            vg.analyze(change(case.image()) if change else case.path).save(path)
        except vg.VesselGraphError as error:
            refusal.write_text(str(error), "utf-8")
    return vg.load(path) if path.exists() else None


def graphs_by_eye(data: Path, split: str, cache: Path) -> list[list[Shot]]:
    by_id = {case.id: case for case in cases(data, split, labelled=False)}
    return [
        [(by_id[id_], cached_graph(by_id[id_], cache)) for id_ in sorted(ids)]
        for ids in _ids_by_eye(Path(data) / split)
    ]


def shots_by_eye(data: Path, split: str, cache: Path) -> list[list[Shot]]:
    """The gradable photographs of each eye that has several."""
    eyes = ([s for s in shots if gradable(s[1])] for shots in graphs_by_eye(data, split, cache))
    return [shots for shots in eyes if len(shots) > 1]


def gradable(graph: vg.VesselGraph | None) -> bool:
    return graph is not None and vg.measure(graph, names=["gradable"])["gradable"] == 1


def _ids_by_eye(folder: Path) -> list[set[str]]:
    if not (folder / "points.csv").exists():
        return list(pd.read_csv(folder / "eyes.csv", dtype=str).groupby("eye_id")["id"].agg(set))
    # Of FIRE, only the S pairs repeat a view. The others show another part, or another visit.
    pairs = pd.read_csv(folder / "points.csv").query("pair.str.startswith('S')")
    return list(nx.connected_components(nx.from_pandas_edgelist(pairs, "id_1", "id_2")))
