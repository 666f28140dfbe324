"""The disc and the fovea of the training pictures, as far as they are known.

The sets' own tables come first. `landmarks.csv` fills their gaps and is model-labelled: proposed by
the landmark network of release 0.1.0 or a vision-language model, and kept where the geometry, the
recorded side and the overlay looked right.
"""

from pathlib import Path

import pandas as pd

MODEL_LABELLED = Path(__file__).with_name("landmarks.csv")
COLUMNS = ["row", "col", "radius", "fovea_row", "fovea_col"]
HRF_RADIUS_FACTOR = 0.92  # HRF's circles lie a little outside the rim


def tables_of(data: Path, split: str) -> list[Path]:
    """The files that `read_marks` reads."""
    own = (data / split / name for name in ("discs.csv", "landmarks.csv", "eyes.csv"))
    return [*(path for path in own if path.exists()), MODEL_LABELLED]


def read_marks(data: Path, split: str) -> pd.DataFrame:
    """By image id: `COLUMNS` and `eye`, which are NaN where unknown, and `path`."""
    paths = sorted((data / split / "images").glob("*"))
    marks = pd.DataFrame({"path": paths}, [path.stem for path in paths])
    for path in tables_of(data, split):
        table = pd.read_csv(path, dtype={"id": str}, index_col="id")
        table = table[table.split == split] if "split" in table else table
        marks = marks.combine_first(table.rename(columns={"disc_row": "row", "disc_col": "col"}))
    marks = marks.reindex(columns=[*COLUMNS, "eye", "path"]).sort_index()
    if split.startswith("hrf/"):
        marks["radius"] *= HRF_RADIUS_FACTOR
    return marks
