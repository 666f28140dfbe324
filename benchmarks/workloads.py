"""What the speed benchmark times, each in a process of its own. Prints JSON.

    python -m benchmarks.workloads NAME OPTIONS_AS_JSON FILE...

The peers' interpreter runs this file too, so each workload imports what it needs.
"""

import json
import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

_REPEAT_FOR_S = 0.3
_MOST_REPEATS = 9


def seconds(function, inputs):
    """The median over the inputs of the median time of a call, after one call to warm up."""
    function(inputs[0])
    medians = []
    for each in inputs:
        times = []
        while sum(times) < _REPEAT_FOR_S and len(times) < _MOST_REPEATS:
            started = time.perf_counter()
            function(each)
            times.append(time.perf_counter() - started)
        medians.append(statistics.median(times))
    return statistics.median(medians)


def arrays(files):
    return [dict(np.load(file)) for file in files]


def trace(files):
    import vesselgraph as vg

    return {"s": seconds(lambda given: vg.from_masks(vessels=given["vessels"]), arrays(files))}


def sknw_trace(files):
    import sknw
    from skimage.morphology import skeletonize

    def build(given):
        return sknw.build_sknw(skeletonize(given["vessels"]), multi=True)

    return {"s": seconds(build, arrays(files))}


def first_trace(files):
    import vesselgraph as vg

    return {"segments": vg.from_masks(vessels=np.load(files[0])["vessels"]).n_segments}


def skan_first_trace(files):
    import skan
    from skimage.morphology import skeletonize

    return {"segments": int(skan.Skeleton(skeletonize(np.load(files[0])["vessels"])).n_paths)}


def _graph_of(given):
    import vesselgraph as vg

    disc, fovea = vg.Disc(*given["disc"]), tuple(given["fovea"])
    masks = {name: given[name] for name in ("artery", "vein", "vessels", "fov")}
    return vg.from_masks(**masks, disc=disc, fovea=fovea)


def biomarkers(files):
    import vesselgraph as vg

    inputs = arrays(files)
    values = vg.measure(_graph_of(inputs[0]))
    time_s = seconds(lambda given: vg.measure(_graph_of(given)), inputs)
    return {"s": time_s, "values": len(values) - len(values.reasons)}


def vascx_retina(given):
    from vascx.fundus.layer import VesselTreeLayer
    from vascx.fundus.retina import Retina
    from vascx.fundus.vessels_layer import FundusVesselsLayer

    row, col, radius = given["disc"]
    rows, cols = np.ogrid[:1024, :1024]
    return Retina(
        disc_path_or_mask=(np.hypot(rows - row, cols - col) <= radius).astype(np.uint8),
        fundus_path_or_mask=given["image"],
        layers={
            "arteries": VesselTreeLayer("arteries", given["artery"]),
            "veins": VesselTreeLayer("veins", given["vein"]),
            "vessels": FundusVesselsLayer(name="vessels", mask=given["vessels"]),
        },
        fovea_location=tuple(given["fovea"][::-1]),
        roi_mask=given["fov"],
    )


def vascx_biomarkers(files):
    from vascx.fundus.feature_sets.full_v3 import fs_full_v3

    values = {}

    def measure(given):
        values.update(vascx_retina(given).calc_features(fs_full_v3))

    with warnings.catch_warnings(action="ignore"):
        time_s = seconds(measure, arrays(files))
    return {"s": time_s, "values": sum(value is not None for value in values.values())}


def photograph(files, method="auto", measured=False):
    import vesselgraph as vg

    def analyze(file):
        graph = vg.analyze(file, method=method)
        return vg.measure(graph) if measured else graph

    return {"s": seconds(analyze, files)}


def first_photograph(files):
    import vesselgraph as vg

    vg.measure(vg.analyze(files[0]))
    return {"package": vg.__file__}


def scores(files):
    """The files are predicted and reference graphs in turn."""
    import vesselgraph as vg
    from benchmarks import plain_paths

    pairs = [tuple(map(vg.load, files[at : at + 2])) for at in range(0, len(files), 2)]
    functions = {
        "compare": vg.compare,
        "topology": vg.metrics.topology_scores,
        "paths": vg.metrics.path_scores,
        "networkx": plain_paths.path_scores,
    }
    # A copy of a graph has none of its derived arrays cached.
    return {
        name: seconds(lambda pair, score=score: score(*(g.replace() for g in pair)), pairs)
        for name, score in functions.items()
    }


def operations(files):
    import vesselgraph as vg

    (given,) = arrays(files)
    graph, saved = _graph_of(given), Path(files[0]).with_suffix(".vgz")
    steps = {
        "`repair_junctions`": vg.tracing.repair_junctions,
        "`find_continuations`": lambda g: vg.tracing.find_continuations(
            g.replace(node_kinds=0 * g.node_kinds)
        ),
        "`propagate_labels`": vg.labelling.propagate_labels,
        "`with_disc`": lambda g: g.with_disc(vg.Disc(g.disc.row + 9, g.disc.col, g.disc.radius)),
        "`to_masks`": vg.VesselGraph.to_masks,
        "`to_networkx`": vg.VesselGraph.to_networkx,
        "The four tables": lambda g: (g.nodes, g.segments, g.continuations, g.points),
        "`save` and `load`": lambda g: (g.save(saved), vg.load(saved)),
        "`measure`": vg.measure,
        "`compare`": lambda g: vg.compare(g, g.replace(), tolerance_px=float(given["tolerance"])),
    }
    times = {"`from_masks`": seconds(_graph_of, [given])} | {
        name: seconds(lambda g, step=step: step(g.replace()), [graph])
        for name, step in steps.items()
    }
    return {"s": times}


def peaks(files, density):
    import vesselgraph as vg

    cluster = partial(vg.labelling.density_peaks, n_clusters=2, density=density)
    return {"s": seconds(cluster, [np.load(file) for file in files])}


def first_peaks(files):
    import vesselgraph as vg

    return {"points": len(vg.labelling.density_peaks(np.load(files[0])).labels)}


def pydpc_peaks(files):
    from pydpc import Cluster

    # Up to the decision graph: assigning points, which ours does too, would add to its time.
    return {"s": seconds(partial(Cluster, autoplot=False), [np.load(file) for file in files])}


def _peak_mb():
    """From Linux's own record: `getrusage` would include the process that started this one."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(x.split()[1]) * 1024 / 1e6 for x in lines if x.startswith("VmHWM")), None)


if __name__ == "__main__":
    name, options, *paths = sys.argv[1:]
    result = globals()[name](paths, **json.loads(options))
    print(json.dumps(result | {"peak_mb": _peak_mb()}))
