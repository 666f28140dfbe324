"""One image: its reference, and each model's prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.evaluation.pairing import is_graph_file
from vesselgraph.evaluation.predictions import PredictedScheme, Prediction, read_prediction
from vesselgraph.graph.files import load
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.labels import UnclearLabels, read_mask
from vesselgraph.methods.masks import from_masks
from vesselgraph.metrics import Scores, Segmentation, compare
from vesselgraph.metrics.failure import failure_scores
from vesselgraph.metrics.matching import has_classes
from vesselgraph.metrics.segmentation import require_same_shape

EMPTY = "the prediction is empty"
# A prediction is absurd if it covers more of the field than this, and this many times as much as
# the reference does. Vessels cover about a tenth of a retina.
ABSURD_COVER, ABSURD_EXCESS = 0.5, 2


@dataclass(frozen=True)
class Settings:
    """What holds for every image. `draws_graphs` scores a predicted graph as its masks too."""

    predicted_scheme: PredictedScheme
    reference_scheme: PredictedScheme
    logits: bool
    tolerance_px: float | None
    plots: Path | None
    draws_graphs: bool


@dataclass(frozen=True)
class Case:
    """What belongs to one name. By model, `predictions` has a file, or why there is none."""

    name: str
    reference: Path
    predictions: Mapping[str, Path | str]
    fov: Path | None
    disc: Disc | None
    junctions: Any = field(repr=False)


class Outcome(NamedTuple):
    """With a `problem`, the scores are those of a failure."""

    scores: Scores
    problem: str | None = None
    note: str = ""


def score_case(case: Case, settings: Settings) -> dict[str, Outcome] | VesselGraphError:
    """By model; or what is wrong with the reference, so that no model can be scored."""
    try:
        return _score_case(case, settings)
    except VesselGraphError as error:
        return error


def _score_case(case: Case, settings: Settings) -> dict[str, Outcome]:
    fov = None if case.fov is None else read_mask(case.fov)
    truth = _read(case.reference, "reference", scheme=settings.reference_scheme)
    true_disc = case.disc or getattr(truth, "disc", None)
    traced_reference = cache(lambda disc: _traced(truth, disc, fov))
    reference = traced_reference(true_disc)
    options = {"fov": fov, "junctions": case.junctions, "tolerance_px": settings.tolerance_px}
    failure = cache(lambda: failure_scores(reference, **options))

    def score(model: str, path: Path | str) -> Outcome:
        if isinstance(path, str):
            raise VesselGraphError(path)
        reading = {"scheme": settings.predicted_scheme, "logits": settings.logits}
        said = _read(path, "predicted", shape=reference.shape, **reading)
        own_disc = getattr(said, "disc", None)
        ours, theirs = (
            _traced(said, own_disc or true_disc, fov),
            traced_reference(true_disc or own_disc),
        )
        _require_plausible(ours, theirs, fov)
        notes = said.notes if isinstance(said, Prediction) else []
        if isinstance(said, VesselGraph) and settings.draws_graphs:
            ours, notes = Segmentation(ours.graph, ours.masks), ["graph drawn as masks"]
        if settings.draws_graphs and not theirs.has_own_pixels:
            theirs = Segmentation(theirs.graph, theirs.masks)
        if settings.plots is not None:
            folder = settings.plots / quote(model, safe=" +,", errors="backslashreplace")
            _plot(ours, theirs, folder / f"{case.name}.difference.png", settings.tolerance_px)
        return Outcome(compare(ours, theirs, **options), note="; ".join(notes))

    outcomes = {}
    for model, path in case.predictions.items():
        try:
            outcomes[model] = score(model, path)
        except VesselGraphError as error:
            # A fault of the reference's raises again here, and so is held against no model.
            outcomes[model] = Outcome(failure(), str(error))
    return outcomes


def _read(path: Path, role: str, **options: Any) -> VesselGraph | Prediction:
    try:
        return load(path) if is_graph_file(path) else read_prediction(path, **options)
    except UnclearLabels as error:
        raise UnclearLabels(f"{error}, with --{role}-scheme ({role}_scheme=)") from None


def _traced(side: VesselGraph | Prediction, disc: Disc | None, fov: Bools | None) -> Segmentation:
    if isinstance(side, VesselGraph):
        return Segmentation(side if side.disc == disc else side.with_disc(disc))
    masks = side.masks
    is_classed = masks.artery.any() or masks.vein.any()
    graph = from_masks(
        artery=masks.artery if is_classed else None,
        vein=masks.vein if is_classed else None,
        vessels=masks.vessels,
        disc=disc,
        fov=fov,
        repair=False,
    )
    return Segmentation(graph, side.maps, masks=masks)


def _require_plausible(ours: Segmentation, theirs: Segmentation, fov: Bools | None) -> None:
    require_same_shape(ours.shape, theirs.shape)
    inside = np.ones(theirs.shape, bool) if fov is None else fov
    require_same_shape(inside.shape, theirs.shape)
    said, true = (np.count_nonzero(side.masks.vessels & inside) for side in (ours, theirs))
    if true and not said:
        raise VesselGraphError(EMPTY)
    if said > max(ABSURD_COVER * np.count_nonzero(inside), ABSURD_EXCESS * true):
        raise VesselGraphError(
            f"it calls {said / np.count_nonzero(inside):.0%} of the field vessel"
        )


def _plot(ours: Segmentation, theirs: Segmentation, path: Path, tolerance_px: float | None) -> None:
    from matplotlib.figure import Figure

    from vesselgraph.plot.difference import plot_difference

    assert ours.graph and theirs.graph
    if has_classes(ours.graph) != has_classes(theirs.graph):  # or the tracing would show as faults
        ours, theirs = ours.classless, theirs.classless
    assert ours.graph and theirs.graph
    figure = Figure(figsize=(10, 10), layout="constrained")
    plot_difference(ours.graph, theirs.graph, ax=figure.subplots(), tolerance_px=tolerance_px)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", dpi=120, bbox_inches="tight")
