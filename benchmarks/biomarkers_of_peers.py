"""What VascX and PVBM measure on saved masks, as JSON. The peers' interpreter runs this file.

python -m benchmarks.biomarkers_of_peers FILE...
"""

import json
import sys
import warnings

import numpy as np

from benchmarks.workloads import arrays, vascx_retina

LAYERS = {"artery": "arteries", "vein": "veins"}


def vascx(given):
    from vascx.fundus.features import (
        bifurcation_angles,
        bifurcation_counts,
        caliber,
        cre,
        cre_knudtson,
        sparsity,
        temporal_angles,
        tortuosity,
        vascular_densities,
    )
    from vascx.shared.aggregators import LengthWeightedAggregator, median

    by_length, retina = LengthWeightedAggregator(), vascx_retina(given)
    measures = {
        "equivalent": cre_knudtson.CREKnudtson(cre.CREMode.Full),
        "width": caliber.Caliber(aggregator=by_length),
        "branch_tortuosity": tortuosity.Tortuosity(aggregator=by_length),
        "tortuosity": tortuosity.Tortuosity(
            tortuosity.TortuosityMode.Vessels, aggregator=by_length
        ),
        "bifurcations": bifurcation_counts.BifurcationCount(),
        "branching_angle": bifurcation_angles.BifurcationAngles(aggregator=median),
        "area_density": vascular_densities.VascularDensity(),
        "arcade_angle": temporal_angles.TemporalAngle(),
    }
    values = {
        f"{name}_{label}": measure.compute(retina.layers[layer])
        for name, measure in measures.items()
        for label, layer in LAYERS.items()
    }
    gaps = sparsity.Sparsity(normalize=False)
    return values | {"sparsity": gaps.compute(retina.layers["vessels"])}


def pvbm(given):
    from PVBM.CentralRetinalAnalysis import CREVBMs
    from PVBM.FractalAnalysis import MultifractalVBMs
    from PVBM.GeometryAnalysis import GeometricalVBMs
    from skimage.morphology import skeletonize

    sys.setrecursionlimit(100_000)
    row, col, radius = (round(value) for value in given["disc"])
    rows, cols = np.indices(given["fov"].shape)
    radii, values = np.hypot(rows - row, cols - col) / radius, {}
    for label in LAYERS:
        mask = given[label].astype(float)
        planes = np.array((mask, skeletonize(mask)))
        zone_b, off_disc = planes * (radii >= 2) * (radii <= 3), planes * (radii > 1)
        equivalents, _ = CREVBMs().compute_central_retinal_equivalents(
            *zone_b, col, row, radius, artery=label == "artery"
        )
        geometry, _ = GeometricalVBMs().compute_geomVBMs(*off_disc, col, row, radius)
        area, index, _, length, angle, starts, ends, forks = geometry
        d0, d1, d2, _ = MultifractalVBMs(n_rotations=5).compute_multifractals(mask)
        knudtson = equivalents[f"cr{label[0]}ek"]
        found = {
            "equivalent": knudtson if knudtson > 0 else None,
            "area": area,
            "branch_tortuosity": index,
            "length": length,
            "branching_angle": angle,
            "trunks": starts,
            "endpoints": ends,
            "bifurcations": forks,
            "fractal_dimension": d0,
            "information_dimension": d1,
            "correlation_dimension": d2,
        }
        values |= {f"{name}_{label}": value for name, value in found.items()}
    return values


def _or_nothing(tool, given):
    try:
        return tool(given)
    except Exception as error:  # the peers raise anything on masks that they cannot read
        print(f"{tool.__name__} failed: {error!r}", file=sys.stderr)
        return {}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    inputs = arrays(sys.argv[1:])
    tools = {"VascX": vascx, "PVBM": pvbm}
    results = {name: [_or_nothing(tool, each) for each in inputs] for name, tool in tools.items()}
    print(json.dumps(results, default=float))
