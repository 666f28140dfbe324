"""Fit vesselgraph/biomarkers/calibration.json, and list its figures in docs/biomarkers.md.

python -m benchmarks.fitting.repeats DATA CACHE

It reads train splits only, and leaves ridb out so that it can judge the fit.
"""

import argparse
import contextlib
import json
from pathlib import Path

import numpy as np
from scipy import optimize, stats

from benchmarks import dictionary
from benchmarks.graph_cache import shots_by_eye
from benchmarks.repeats import agreement, clinic_table, pairs_of, repeats_table, sharpness_rho
from vesselgraph.biomarkers import Unmeasurable, data_dictionary
from vesselgraph.biomarkers.calculations.intervals import NORMAL_95, Sources, sources
from vesselgraph.biomarkers.calculations.protocols import PROTOCOLS, read
from vesselgraph.biomarkers.calibration import PATH, calibration
from vesselgraph.biomarkers.registry import BY_CLASS
from vesselgraph.biomarkers.survey import Survey

# What theory expects of each weight. A hundred pairs can only move them so far.
EXPECTED = Sources(constant=5e-5, blur=2e-5, widths=0.7, circles=0.5, labels=0.5, cut=1e-3)
PRIOR_SPREAD = 0.7  # of a weight's logarithm
TAILS = 4  # Student's degrees of freedom: a few pairs differ far more than the rest
COVERAGE = 0.95

CORE_SIZE = 20
ALWAYS_CORE = ("avr", "crae_px", "crve_px", "local_tortuosity_artery", "local_tortuosity_vein")
# These say nothing of the vessels, or repeat what another column says.
NO_CANDIDATES = ("quality", "landmarks", "equivalents")
ALSO_CANDIDATES = ("avr_zone_c", "crae_zone_c", "crve_zone_c", "disc_")
LEAST_ICC, MOST_RHO, LEAST_SHARE = 0.9, 0.3, 0.85  # the share of photographs that give a value


def interval_weights(eyes):
    """By kind of interval, the weight of each source of error."""
    index = [eye for eye, shots in enumerate(eyes) for _ in shots]
    readings = np.array([_readings(graph) for shots in eyes for _, graph in shots])
    first, second = readings[pairs_of(index)]
    differences, errors = (first - second)[..., 0], (first + second)[..., 1:]
    return {
        "equivalent": _fit(differences.ravel(), errors.reshape(-1, len(EXPECTED))),
        "ratio": _fit(differences[:, 0] - differences[:, 1], errors.sum(axis=1)),
    }


def _readings(graph):
    """For each class: the logarithm of its equivalent, then its sources of error."""
    survey, rows = Survey(graph), np.full((len(BY_CLASS), 1 + len(EXPECTED)), np.nan)
    for row, label in zip(rows, BY_CLASS, strict=True):
        with contextlib.suppress(Unmeasurable):
            value = read(survey, PROTOCOLS[0], label).value / graph.field.diameter_px
            row[:] = np.log(value), *sources(survey, PROTOCOLS[0], label)
    return rows


def _fit(differences, errors):
    """The likeliest weights, scaled so that the intervals hold 95% of the differences."""
    differences, errors = differences[np.isfinite(differences)], errors[np.isfinite(differences)]

    def cost(logs):
        scales = np.sqrt(errors @ (EXPECTED * np.exp(logs)))
        prior = np.sum((logs - logs.mean()) ** 2) / (2 * PRIOR_SPREAD**2)
        return prior - stats.t.logpdf(differences, TAILS, scale=scales).sum()

    weights = EXPECTED * np.exp(optimize.minimize(cost, np.zeros(len(EXPECTED))).x)
    reach = np.quantile(np.abs(differences) / np.sqrt(errors @ weights), COVERAGE)
    weights *= (reach / NORMAL_95) ** 2
    return {name: float(f"{w:.3g}") for name, w in zip(Sources._fields, weights, strict=True)}


def figures(repeats, clinic):
    """By column: its ICC, within-eye variation in %, and correlation with sharpness."""
    rho = sharpness_rho(clinic)
    found = {name: (*agreement(repeats[name]), rho[name]) for name in repeats}
    described = {c.name for c in data_dictionary() if c.group != "quality"}
    return {
        name: [round(icc, 2), round(variation, 1), round(correlation, 2)]
        for name, (icc, variation, correlation) in sorted(found.items())
        if name in described and np.isfinite((icc, variation, correlation)).all()
    }


def core(by_column, clinic):
    """What most studies need, then the columns that repeat best and do not follow sharpness."""
    shares = clinic[clinic["gradable"] == 1].notna().mean()
    candidates = [
        column.name
        for column in data_dictionary()
        if column.group not in NO_CANDIDATES or column.name.startswith(ALSO_CANDIDATES)
        if column.name in by_column and column.name not in ALWAYS_CORE
        if column.unit != "px2"  # an area repeats its density
        if "dd" not in column.unit and shares[column.name] >= LEAST_SHARE
        if by_column[column.name][0] >= LEAST_ICC and abs(by_column[column.name][2]) <= MOST_RHO
    ]
    best = sorted(candidates, key=lambda name: (-by_column[name][0], name))
    return [*ALWAYS_CORE, *sorted(best[: CORE_SIZE - len(ALWAYS_CORE)])]


def fit(data, cache):
    eyes = [e for name in ("revisits", "fire") for e in shots_by_eye(data, f"{name}/train", cache)]
    _write(interval_weights=interval_weights(eyes))
    clinic = clinic_table(data, "train", cache)
    by_column = figures(repeats_table(data, "revisits/train", cache), clinic)
    _write(core=core(by_column, clinic), repeatability=by_column)
    dictionary.PAGE.write_text(dictionary.current_page(), "utf-8")


def _write(**parts):
    """With a line for each entry of each part, so that a refit makes a readable diff."""
    texts = []
    for name, part in (calibration() | parts).items():
        text = json.dumps(part).replace("], ", "],\n").replace("}, ", "},\n")
        texts.append(f'"{name}": {text[0]}\n{text[1:-1]}\n{text[-1]}')
    PATH.write_text("{\n" + ",\n".join(texts) + "\n}\n", "utf-8")
    calibration.cache_clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="a folder for the graphs")
    fit(**vars(parser.parse_args()))
