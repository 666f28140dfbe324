"""The time of each walk and edit, on an HRF graph and on ten copies of it side by side.

    python -m benchmarks.walks DATA

Times are of the processor, for the best of several calls. Each call gets a graph that has derived
nothing yet, as after `load`.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import vesselgraph as vg
from benchmarks.datasets import cases
from benchmarks.markdown import number, print_table
from benchmarks.speed_inputs import fitted, tiled

REPEATS = 9
Step = Callable[[vg.VesselGraph], object]


def steps(graph: vg.VesselGraph) -> dict[str, Step]:
    table, kinds = graph.segments, graph.nodes.kind
    deepest = int(table.generation.idxmax())
    way, disc = graph.upstream(deepest), graph.disc
    fork, crossing = (int(kinds.eq(kind).idxmax()) for kind in ("bifurcation", "crossing"))
    veins = table.target[table.label == "vein"].to_numpy()
    tips = veins[graph.node_degrees[veins] == 1][:2]
    return {
        "`nearest`": lambda g: g.nearest(1000, 1000),
        "`upstream`": lambda g: g.upstream(deepest),
        "`downstream`": lambda g: g.downstream(way[0]),
        "`arcade`": lambda g: g.arcade("vein", "superior"),
        "`profile`": lambda g: g.profile(way),
        "`relabel`": lambda g: g.relabel(subtree=way[0], label="unknown"),
        "`remove`": lambda g: g.remove(deepest),
        "`subgraph`": lambda g: g.subgraph(label="vein"),
        "`make_fork`": lambda g: g.make_fork(crossing),
        "`make_crossing`": lambda g: g.make_crossing(fork),
        "`join`": lambda g: g.join(*tips),
        "`with_disc`": lambda g: g.with_disc(vg.Disc(disc.row + 90, disc.col, disc.radius)),
        "`with_fovea`": lambda g: g.with_fovea((1000, 1000)),
        "`flow`": lambda g: g.flow(),
    }


def milliseconds(step: Step, graph: vg.VesselGraph) -> float:
    times = []
    for _ in range(REPEATS):
        fresh = graph.replace(offsets=graph.offsets)
        started = time.process_time()
        step(fresh)
        times.append(time.process_time() - started)
    return 1000 * min(times)


def traced(given: dict[str, np.ndarray]) -> vg.VesselGraph:
    masks = {name: given[name] for name in ("artery", "vein", "vessels", "fov")}
    return vg.from_masks(**masks, disc=vg.Disc(*given["disc"]), fovea=tuple(given["fovea"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    given = fitted(cases(parser.parse_args().data, "hrf/train")[0], None)
    graphs = traced(given), traced(tiled(given))
    columns = [
        {name: milliseconds(step, graph) for name, step in steps(graph).items()} for graph in graphs
    ]
    print_table(
        "Walks and edits",
        ["Call", *(f"{graph.n_segments:,} segments, ms" for graph in graphs)],
        [[name, *(number(column[name], 2) for column in columns)] for name in columns[0]],
    )


if __name__ == "__main__":
    main()
