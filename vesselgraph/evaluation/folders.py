"""Scoring folders of predictions against a folder of references."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, overload

import loky
import pandas as pd

from vesselgraph.choices import require_choice
from vesselgraph.cohort.workers import run_all
from vesselgraph.errors import VesselGraphError
from vesselgraph.evaluation import pairing
from vesselgraph.evaluation.leaderboard import RANK_BY, Leaderboard
from vesselgraph.evaluation.predictions import PredictedScheme
from vesselgraph.evaluation.scoreboard import Evaluation
from vesselgraph.evaluation.scoring import EMPTY, Case, Settings, score_case
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.labels import SCHEMES
from vesselgraph.metrics.failure import can_rank, score_names
from vesselgraph.metrics.score import Scores
from vesselgraph.metrics.segmentation import tolerance

Location = str | os.PathLike[str]
Models = Sequence[Location] | Mapping[str, Location]
Files = dict[str, list[Path]]  # by name

_TABLE_COLUMNS = {
    "discs": ("row", "col", "radius"),
    "junctions": ("row", "col", "kind"),
    "groups": ("group",),
}
_CURVES = ("auc", "pr_auc")
_FEW_PAIRS = 8  # so many are scored sooner than worker processes start
_ONLY_MODEL = ""


@overload
def evaluate(predicted: Location, reference: Location, *_: Any, **options: Any) -> Evaluation: ...
@overload
def evaluate(predicted: Models, reference: Location, *_: Any, **options: Any) -> Leaderboard: ...
def evaluate(
    predicted: Location | Models,
    reference: Location,
    *,
    fov: Location | None = None,
    discs: Location | pd.DataFrame | None = None,
    junctions: Location | pd.DataFrame | None = None,
    groups: Location | pd.DataFrame | None = None,
    group_pattern: str | None = None,
    name_pattern: str | None = None,
    predicted_scheme: PredictedScheme = "auto",
    reference_scheme: PredictedScheme = "auto",
    logits: bool = False,
    tolerance_px: float | None = None,
    rank_by: str = RANK_BY,
    plots: Location | None = None,
    workers: int | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> Evaluation | Leaderboard:
    """`compare` folders of saved graphs, label images or a network's outputs with a reference.

    Every reference image counts. A prediction that is missing, unreadable, empty or absurd is
    scored as a failure. Images and maps are scored on their own pixels, and their masks are traced
    with `repair=False` for topology. A side with no disc borrows the other's.

    Parameters
    ----------
    predicted : path, list of paths, or mapping of names to paths
        A folder or a file; or one for each of several models, to rank them. The output folder of
        `analyze_cohort` stands for its graphs.
    reference : path
        A folder whose files are matched with those by name, or a file.
    fov : path, optional
        A folder of masks of the field of view.
    discs : path or DataFrame, optional
        A CSV file or a table of the reference's discs: id, row, col, radius.
    junctions : path or DataFrame, optional
        The reference's junctions, in place of those traced: id, row, col, kind.
    groups : path or DataFrame, optional
        Groups that are also pooled apart: id, group.
    group_pattern : str, optional
        A regular expression that finds the group in a name, in place of `groups`.
    name_pattern : str, optional
        A regular expression that finds the part of a name on which files are matched.
    predicted_scheme, reference_scheme : str
        What the values of that side's files mean: as in `read_maps`, or "softmax" for background,
        artery and vein.
    logits : bool
        Predicted arrays of floats beyond 0 to 1 are logits.
    tolerance_px : float, optional
        The matching distance, as in `compare`.
    rank_by : str
        The score that orders several models.
    plots : path, optional
        A folder for a picture of each pair's differences.
    workers : int, optional
        Processes to use. By default one for each core, unless there are only a few files.
    progress : callable
        Takes the list of names and yields them, as `rich.progress.track` does.

    Returns
    -------
    Evaluation or Leaderboard
        For one path, an `Evaluation`: `images` has a row for each name, `summary` the pooled
        scores with 95% intervals, and `problems` each cause. For a list or a mapping, a
        `Leaderboard`.

    Raises
    ------
    VesselGraphError
        If a folder or a table cannot be read, or no prediction at all could be scored.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> mask = np.zeros((64, 64), bool)
    >>> mask[30:34, 8:56] = True
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/eye.npy", mask)
    ...     result = vg.evaluate(folder, folder)
    >>> result.images[["image", "dice"]].values.tolist()
    [['eye', 1.0]]
    """
    if groups is not None and group_pattern is not None:
        raise VesselGraphError("give a table of groups or a group pattern, not both")
    if workers is not None and workers < 1:
        raise VesselGraphError(f"workers must be 1 or more, not {workers}")
    for role, scheme in ("predicted", predicted_scheme), ("reference", reference_scheme):
        require_choice(f"{role} scheme", scheme, (*SCHEMES, "softmax"))
    tolerance((1, 1), tolerance_px)  # refuse a bad one now, and not for each image
    if rank_by != RANK_BY:
        require_choice("rank_by", rank_by, list(filter(can_rank, score_names())))
    places = _models(predicted)
    find = _finder([Path(reference), *places.values()], name_pattern)
    references, fovs = find(Path(reference)), None if fov is None else find(Path(fov))
    models = {model: find(place) for model, place in places.items()}
    tables = {
        kind: pairing.rows_by_name(
            source if isinstance(source, pd.DataFrame) else Path(source), _TABLE_COLUMNS[kind]
        )
        for kind, source in {"discs": discs, "junctions": junctions, "groups": groups}.items()
        if source is not None
    }

    cases, group_of, unscored = [], {}, {}
    for name in sorted(references):
        try:
            rows = {kind: _entry(table, name, f"row in {kind}") for kind, table in tables.items()}
            if groups is not None:
                group_of[name] = str(rows["groups"]["group"].iloc[0])
            elif group_pattern is not None:
                group_of[name] = pairing.part_of(name, group_pattern) or "(none)"
            cases.append(_case(name, references, models, fovs, rows))
        except VesselGraphError as error:
            unscored[name] = str(error)

    paths = (path for files in models.values() for each in files.values() for path in each)
    are_mixed = len(models) > 1 and len(set(map(pairing.is_graph_file, paths))) > 1
    pictures = None if plots is None else Path(plots).absolute()
    settings = Settings(
        predicted_scheme, reference_scheme, logits, tolerance_px, pictures, are_mixed
    )
    if workers is None:
        workers = loky.cpu_count() if len(cases) * len(models) > _FEW_PAIRS else 1
    with closing(_score_all(cases, settings, min(workers, len(cases)))) as finished:
        ticks = progress([case.name for case in cases])
        outcomes = dict(outcome for _, outcome in zip(ticks, finished, strict=False))
    unscored |= {name: str(x) for name, x in outcomes.items() if isinstance(x, Exception)}
    scored = {name: outcomes[name] for name in sorted(outcomes.keys() - unscored)}

    results = {
        model: _evaluation(model, scored, group_of, unscored | _strays(files, references))
        for model, files in models.items()
    }
    _require_some_scored(results)
    return results[_ONLY_MODEL] if _ONLY_MODEL in results else Leaderboard(results, rank_by)


def _models(predicted: Location | Models) -> dict[str, Path]:
    """By name: a folder's own, or as much of the paths as tells them apart."""
    if isinstance(predicted, str | os.PathLike):
        return {_ONLY_MODEL: Path(predicted)}
    if isinstance(predicted, Mapping):
        models = {str(name): Path(place) for name, place in predicted.items()}
    else:
        places = [Path(os.path.abspath(place)) for place in predicted]  # noqa: PTH100 (keeps links)
        models = {place.name: place for place in places}
        if len(models) < len(places):
            shared = os.path.commonpath(places)
            models = {place.relative_to(shared).as_posix(): place for place in places}
    if not models or len(models) < len(predicted) or not all(name.strip(".") for name in models):
        raise VesselGraphError("give each model once, with a name of its own")
    return models


def _finder(places: list[Path], pattern: str | None) -> Callable[[Path], Files]:
    """What lists the files of a place. If one of `places` is a file, only its name is scored."""
    lone = next((place for place in places if place.is_file()), None)
    name = lone and pairing.name_of(Path(lone.name))
    name = name and (pairing.part_of(name, pattern) or name)

    def find(place: Path) -> Files:
        if name and place.is_file():
            return {name: [place]}
        files = pairing.files_by_name(place, pattern)
        return {key: paths for key, paths in files.items() if not name or key == name}

    return find


def _case(
    name: str, references: Files, models: dict[str, Files], fovs: Files | None, rows: dict[str, Any]
) -> Case:
    def only_file(files: Files, role: str) -> Path:
        paths = _entry(files, name, f"partner: no {role} file is named like {references[name][0]}")
        if len(paths) > 1:
            listed = ", ".join(map(str, paths))
            raise VesselGraphError(f"several {role} files have this name: {listed}")
        return paths[0].absolute()

    predictions: dict[str, Path | str] = {}
    for model, files in models.items():
        try:
            predictions[model] = only_file(files, "predicted")
        except VesselGraphError as error:
            predictions[model] = str(error)
    fov = None if fovs is None else only_file(fovs, "fov")
    disc = _disc(rows["discs"]) if "discs" in rows else None
    reference = only_file(references, "reference")
    return Case(name, reference, predictions, fov, disc, rows.get("junctions"))


def _score_all(cases: list[Case], settings: Settings, workers: int) -> Generator[tuple[str, Any]]:
    """Each name with its outcomes or an error, as they finish."""
    calls = [(case.name, partial(score_case, case, settings)) for case in cases]
    if workers > 1:
        yield from run_all(calls, workers=workers, scheduler=None)
    else:
        yield from ((name, call()) for name, call in calls)


def _evaluation(
    model: str, scored: dict[str, Any], groups: dict[str, str], unscored: dict[str, str]
) -> Evaluation:
    outcomes = {name: by_model[model] for name, by_model in scored.items()}
    failed = {name: each.problem for name, each in outcomes.items() if each.problem}
    scores = {name: Scores(each.scores) for name, each in outcomes.items()}
    if not any("auc" in scores[name] for name in scores.keys() - failed):
        for name in failed:  # a model of masks has no curve to fail at
            for curve in [key for key in scores[name] if key.startswith(_CURVES)]:
                del scores[name][curve]
    notes = {name: each.note for name, each in outcomes.items() if each.note}
    return Evaluation(scores, groups, dict(sorted((failed | unscored).items())), notes)


def _strays(predictions: Files, references: Files) -> dict[str, str]:
    return {
        name: f"it has no partner: no reference file is named like {paths[0]}"
        for name, paths in predictions.items()
        if name not in references
    }


def _require_some_scored(results: dict[str, Evaluation]) -> None:
    """If nothing at all could be read, the fault lies with the options and not with a model."""
    causes = [result.problems.get(name) for result in results.values() for name in result.scores]
    if not {None, EMPTY} & set(causes):
        problems = (each for result in results.values() for each in result.problems.items())
        listed = "".join(f"\n  {name}: {cause}" for name, cause in dict.fromkeys(problems))
        raise VesselGraphError(f"no pair of files could be scored:{listed}")


def _entry[Entry](entries: dict[str, Entry], name: str, missing: str) -> Entry:
    if name not in entries:
        raise VesselGraphError(f"it has no {missing}")
    return entries[name]


def _disc(rows: pd.DataFrame) -> Disc:
    numbers = rows[list(_TABLE_COLUMNS["discs"])].apply(pd.to_numeric, errors="coerce")
    if len(numbers) > 1:
        raise VesselGraphError("it has several rows in discs")
    return Disc(*numbers.iloc[0])
