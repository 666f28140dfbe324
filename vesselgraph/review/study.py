"""A cohort from its inputs to its table and its report."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vesselgraph import layout
from vesselgraph.cohort.run import run_cohort
from vesselgraph.imaging.labels import Scheme
from vesselgraph.review.report import write_report

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]


def analyze_cohort(
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    masks: bool = False,
    scheme: Scheme = "auto",
    export: layout.Export | Iterable[layout.Export] = (),
    regions: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Analyse many images into one folder, with a table of biomarkers and a report.

    An input that fails has the cause in `status`, and costs no other row. The same call resumes
    an interrupted run, and redoes only inputs that changed or failed. Biomarkers that you have
    registered are measured too.

    Parameters
    ----------
    inputs : path or iterable of paths
        Images, saved graphs, folders of them, or manifests: CSV or .xlsx files with one row for
        each input.
    out : path
        The folder for the table, graphs, overlays and `report.html`.
    masks : bool
        Files that no manifest lists are label images, not photographs.
    scheme : str
        What the values of a label image mean, as in `read_labels`.
    export : {"graphml", "swc"} or an iterable of them
        Further formats in which each graph is written.
    regions : str or iterable of str
        Names from `biomarkers.REGIONS`. Each adds the biomarkers that can be confined to it, as
        columns that start with its name.
    workers : int, optional
        How many processes work at once. By default, one for each core.
    scheduler : str, optional
        The address of a Dask cluster to use in place of this machine.
    progress : bool
        Show a progress bar on standard error.
    **options
        Those of `analyze` that can hold for every image, such as `method`, `weights` and
        `um_per_px`. A manifest's `um_per_px` comes first.

    Returns
    -------
    pandas.DataFrame
        One row an input, in input order: what `biomarkers.parquet` holds.

    Raises
    ------
    VesselGraphError
        If the run cannot start or finish, or `out` holds results that were made differently.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> mask = np.zeros((64, 64), bool)
    >>> mask[30:34, 8:56] = True
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/eye.npy", mask)
    ...     table = vg.analyze_cohort(folder, f"{folder}/results", masks=True, progress=False)
    >>> table[["status", "graph"]].values.tolist()
    [['ok', 'graphs/eye.vgz']]
    """
    import pandas as pd

    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    options |= {"masks": masks, "scheme": scheme, "export": export, "regions": regions}
    run_cohort(
        list(map(Path, paths)), Path(out), write_report, workers, scheduler, progress, **options
    )
    return pd.read_parquet(Path(out, layout.PARQUET))
