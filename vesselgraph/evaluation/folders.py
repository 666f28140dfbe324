"""Scoring a folder of predictions against a folder of references."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from vesselgraph.arrays import Bools
from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.evaluation import pairing
from vesselgraph.evaluation.scoreboard import Evaluation
from vesselgraph.graph.files import load
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.labels import Scheme, UnclearLabels, read_maps, read_mask
from vesselgraph.methods.masks import from_masks
from vesselgraph.metrics import Segmentation, compare
from vesselgraph.metrics.segmentation import require_same_shape

Location = str | os.PathLike[str]
Entry = TypeVar("Entry")

_TABLE_COLUMNS = {
    "discs": ("row", "col", "radius"),
    "junctions": ("row", "col", "kind"),
    "groups": ("group",),
}


def evaluate(
    predicted: Location,
    reference: Location,
    *,
    fov: Location | None = None,
    discs: Location | pd.DataFrame | None = None,
    junctions: Location | pd.DataFrame | None = None,
    groups: Location | pd.DataFrame | None = None,
    group_pattern: str | None = None,
    name_pattern: str | None = None,
    predicted_scheme: Scheme = "auto",
    reference_scheme: Scheme = "auto",
    tolerance_px: float | None = None,
    plots: Location | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> Evaluation:
    """`compare` two folders of saved graphs, label images or probability maps.

    Images and maps are scored on their own pixels, and traced with `repair=False` for topology.
    A side with no disc borrows the other's.

    Parameters
    ----------
    predicted, reference : path
        Two folders whose files are matched by name, or two files. The output folder of
        `analyze_cohort` stands for its graphs.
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
        What the values of that side's images mean, as in `read_maps`.
    tolerance_px : float, optional
        The matching distance, as in `compare`.
    plots : path, optional
        A folder for a picture of each pair's differences.
    progress : callable
        Takes the list of names and yields them, as `rich.progress.track` does.

    Returns
    -------
    Evaluation
        `images` has a row for each name, and `summary` the pooled scores with 95% intervals.
        A file with no partner, or one that cannot be read, is listed in `problems`.

    Raises
    ------
    VesselGraphError
        If a folder or a table cannot be read, or no pair could be scored.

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
    folders = {"predicted": predicted, "reference": reference, "fov": fov}
    found = _find({k: Path(v) for k, v in folders.items() if v is not None}, name_pattern)
    given = {"discs": discs, "junctions": junctions, "groups": groups}
    tables = {
        kind: pairing.rows_by_name(
            source if isinstance(source, pd.DataFrame) else Path(source), _TABLE_COLUMNS[kind]
        )
        for kind, source in given.items()
        if source is not None
    }
    schemes = {"predicted": predicted_scheme, "reference": reference_scheme}
    result = Evaluation({}, {}, {})
    for name in progress(sorted({*found["predicted"], *found["reference"]})):
        try:
            paths = {role: _only_file(found, role, name) for role in found}
            rows = {kind: _entry(table, name, f"row in {kind}") for kind, table in tables.items()}
            if groups is not None:
                result.groups[name] = str(rows["groups"]["group"].iloc[0])
            elif group_pattern is not None:
                result.groups[name] = pairing.part_of(name, group_pattern) or "(none)"
            field = read_mask(paths["fov"]) if "fov" in paths else None
            pair = _read_pair(paths, schemes, rows.get("discs"), field)
            result.scores[name] = compare(
                *pair, fov=field, junctions=rows.get("junctions"), tolerance_px=tolerance_px
            )
            if plots is not None:
                _plot(*pair, Path(plots) / f"{name}.difference.png", tolerance_px)
        except VesselGraphError as error:
            result.problems[name] = str(error)
    if not result.scores:
        listed = "".join(f"\n  {name}: {cause}" for name, cause in result.problems.items())
        raise VesselGraphError(f"no pair of files could be scored:{listed}")
    return result


def _read_pair(
    paths: dict[str, Path], schemes: dict[str, Scheme], disc_rows: Any, fov: Bools | None
) -> tuple[Segmentation, Segmentation]:
    ours, theirs = (_read(paths[role], role, scheme) for role, scheme in schemes.items())
    require_same_shape(ours.shape, theirs.shape)
    own_disc = getattr(ours, "disc", None)
    true_disc = getattr(theirs, "disc", None) if disc_rows is None else _disc(disc_rows)
    return _traced(ours, own_disc or true_disc, fov), _traced(theirs, true_disc or own_disc, fov)


def _plot(ours: Segmentation, theirs: Segmentation, path: Path, tolerance_px: float | None) -> None:
    from matplotlib.figure import Figure

    from vesselgraph.plot.difference import plot_difference

    assert ours.graph and theirs.graph
    figure = Figure(figsize=(10, 10), layout="constrained")
    plot_difference(ours.graph, theirs.graph, ax=figure.subplots(), tolerance_px=tolerance_px)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", dpi=120, bbox_inches="tight")


def _find(places: dict[str, Path], pattern: str | None) -> dict[str, dict[str, list[Path]]]:
    """By role and name, the files. A single file stands for the name of the single reference."""
    lone = next(
        (places[role] for role in ("reference", "predicted") if places[role].is_file()), None
    )
    if lone is None:
        return {role: pairing.files_by_name(place, pattern) for role, place in places.items()}
    name = pairing.name_of(Path(lone.name))
    name = pairing.part_of(name, pattern) or name
    return {
        role: {name: [place]} if place.is_file() else pairing.files_by_name(place, pattern)
        for role, place in places.items()
    }


def _entry(entries: dict[str, Entry], name: str, missing: str) -> Entry:
    if name not in entries:
        raise VesselGraphError(f"it has no {missing}")
    return entries[name]


def _only_file(found: dict[str, dict[str, list[Path]]], role: str, name: str) -> Path:
    present = (found["predicted"].get(name) or found["reference"][name])[0]
    paths = _entry(found[role], name, f"partner: no {role} file is named like {present}")
    if len(paths) > 1:
        raise VesselGraphError(f"several {role} files have this name: {', '.join(map(str, paths))}")
    return paths[0]


def _read(path: Path, role: str, scheme: Scheme) -> VesselGraph | VesselMaps:
    try:
        return load(path) if pairing.is_graph_file(path) else read_maps(path, scheme=scheme)
    except UnclearLabels as error:
        raise UnclearLabels(f"{error}, with --{role}-scheme ({role}_scheme=)") from None


def _disc(rows: pd.DataFrame) -> Disc:
    numbers = rows[list(_TABLE_COLUMNS["discs"])].apply(pd.to_numeric, errors="coerce")
    if len(numbers) > 1:
        raise VesselGraphError("it has several rows in discs")
    return Disc(*numbers.iloc[0])


def _traced(side: VesselGraph | VesselMaps, disc: Disc | None, fov: Bools | None) -> Segmentation:
    if isinstance(side, VesselGraph):
        return Segmentation(side if side.disc == disc else side.with_disc(disc))
    classes = side.artery.any() or side.vein.any()
    graph = from_masks(
        artery=side.artery if classes else None,
        vein=side.vein if classes else None,
        vessels=side.vessels,
        disc=disc,
        fov=fov,
        repair=False,
    )
    return Segmentation(graph, side)
