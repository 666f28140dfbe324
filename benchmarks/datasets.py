"""The cases under a data folder.

The layout is `<set>/<split>/images/<id>.*`. Beside `images` may stand `av/<id>.png` (labels),
`fov/<id>.png`, and the tables `discs.csv`, `junctions.csv`, `angles.csv` and `landmarks.csv`, each
with an `id` column.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.images import SUFFIXES, read_image
from vesselgraph.imaging.labels import read_labels, read_mask
from vesselgraph.methods.masks import from_masks


@dataclass(frozen=True)
class Case:
    """One image. Its methods read from disk on every call, and give None for what a set lacks."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def folder(self) -> Path:
        return self.path.parent.parent

    @property
    def split(self) -> str:
        """Such as "rite/test"."""
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def labels_path(self) -> Path:
        return self.folder / "av" / f"{self.id}.png"

    def image(self) -> Array:
        return read_image(self.path).pixels

    def labels(self) -> VesselMaps:
        return read_labels(self.labels_path)

    def fov(self) -> Bools | None:
        path = self.folder / "fov" / f"{self.id}.png"
        return read_mask(path) if path.exists() else None

    def disc(self) -> Disc | None:
        rows = self.table("discs")
        return None if rows is None else Disc(*rows.iloc[0][["row", "col", "radius"]])

    def junctions(self) -> pd.DataFrame | None:
        return self.table("junctions")

    def graph(self, labels: VesselMaps | None = None) -> VesselGraph:
        """The labels as they are drawn, with the reference disc and field of view."""
        masks = vars(labels or self.labels())
        return from_masks(**masks, disc=self.disc(), fov=self.fov(), repair=False)

    def table(self, name: str) -> pd.DataFrame | None:
        """This image's rows of `<name>.csv`."""
        return _rows_by_id(self.folder / f"{name}.csv").get(self.id)


def cases(data: Path | str, split: str = "*/*", *, labelled: bool = True) -> list[Case]:
    """The cases of the splits that match a pattern such as "rite/test" or "*/train", in order."""
    paths = sorted(Path(data).glob(f"{split}/images/*"))
    found = [Case(path) for path in paths if path.suffix.lower() in SUFFIXES]
    return [case for case in found if not labelled or case.labels_path.exists()]


@cache
def _rows_by_id(path: Path) -> dict[str, pd.DataFrame]:
    return dict(iter(pd.read_csv(path, dtype={"id": str}).groupby("id"))) if path.exists() else {}
