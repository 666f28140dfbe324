"""Where each set's public download keeps its pictures, and how its tables become ours.

Patterns are sought at any depth below the set's folder, so an archive may be unpacked as it is.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import loadmat

HRF_DISC_SCALE = 3504 / 1200  # the discs were marked on smaller copies

Table = Callable[[Path, list[str]], pd.DataFrame]  # of the set's folder and a split's ids


@dataclass(frozen=True)
class Download:
    """`pictures` has, for each of our folders, the pattern that names the file of an `{id}`.

    With a `quality`, photographs are resized by `scale` and saved again as JPEG.
    """

    pictures: dict[str, str]
    tables: dict[str, Table] = field(default_factory=dict)
    scale: float = 1.0
    quality: int | None = None
    subsampling: str = "4:2:0"


def find(folder: Path, pattern: str) -> Path:
    """The one file that a pattern names. Copies of it do no harm."""
    paths = sorted(folder.rglob(pattern))
    if not paths:
        raise FileNotFoundError(f"no {pattern} in {folder}")
    if len(paths) > 1 and len({path.read_bytes() for path in paths}) > 1:
        raise FileExistsError(f"keep only one of {', '.join(map(str, paths))}")
    return paths[0]


def _resized(coords: np.ndarray, scale: float) -> np.ndarray:
    """Pixel centres, after the picture is resized."""
    return (coords + 0.5) * scale - 0.5


def _discs_of_masks(pattern: str, scale: float = 1.0) -> Table:
    def table(folder: Path, ids: list[str]) -> pd.DataFrame:
        rows = []
        for id_ in ids:
            grey = np.asarray(Image.open(find(folder, pattern.format(id=id_))).convert("L"))
            pixels = np.argwhere(grey > grey.max() / 2)
            radius = scale * np.sqrt(len(pixels) / np.pi)
            rows.append((id_, *_resized(pixels.mean(axis=0), scale), radius))
        return pd.DataFrame(rows, columns=["id", "row", "col", "radius"]).round(1)

    return table


def _rite_junctions(folder: Path, ids: list[str]) -> pd.DataFrame:
    rows = []
    for id_ in ids:
        marks = loadmat(find(folder, f"{id_}_*JunctionsPos.mat"))
        for key, kind in ("BiffPos", "bifurcation"), ("CrossPos", "crossing"):
            rows += [(id_, int(row) - 1, int(col) - 1, kind) for row, col in marks[key]]
    return pd.DataFrame(rows, columns=["id", "row", "col", "kind"])


def _rite_angles(folder: Path, ids: list[str]) -> pd.DataFrame:
    rows = []
    for id_ in ids:
        marks = json.loads(find(folder, f"annotation_json/{id_}_*.json").read_bytes())
        rows += [(id_, *each["points"][1][::-1], each["angle"]) for each in marks["annotations"]]
    return pd.DataFrame(rows, columns=["id", "row", "col", "degrees"]).round(1)


def _hrf_discs(folder: Path, ids: list[str]) -> pd.DataFrame:
    table = pd.read_csv(find(folder, "HRF_DiscParameter.csv"))
    table = table.set_index(table["ImgID"].str.partition(".")[0].rename("id")).loc[ids]
    discs = table[["DiscCenterRow", "DiscCenterCol", "DiscRadius"]] * HRF_DISC_SCALE
    return discs.set_axis(["row", "col", "radius"], axis=1).round(1).reset_index()


def _idrid_landmarks(folder: Path, ids: list[str]) -> pd.DataFrame:
    landmarks = pd.DataFrame({"id": ids})
    for ours, theirs in ("disc", "OD"), ("fovea", "Fovea"):
        path = find(folder, f"*IDRiD_{theirs}_Center_Testing Set_Markups.csv")
        x_and_y = pd.read_csv(path, usecols=range(3), index_col=0).loc[ids].to_numpy()
        landmarks[[f"{ours}_row", f"{ours}_col"]] = _resized(x_and_y[:, ::-1], 1 / 4).round(1)
    return landmarks


def _fire_points(folder: Path, ids: list[str]) -> pd.DataFrame:
    """One photograph can be in several pairs under several names. It goes by the first of them."""
    first_names: dict[bytes, str] = {}
    names = {
        path.stem: first_names.setdefault(hashlib.sha256(path.read_bytes()).digest(), path.stem)
        for path in sorted(folder.rglob("[APS][0-9][0-9]_[12].jpg"), key=lambda path: path.name)
    }
    rows = []
    for pair in sorted({name[:3] for name in names}):
        both = names[f"{pair}_1"], names[f"{pair}_2"]
        if set(both) <= set(ids):
            points = np.loadtxt(find(folder, f"control_points_{pair}_1_2.txt"), ndmin=2)
            rows += [(pair, *both, *each) for each in _resized(points[:, [1, 0, 3, 2]], 1 / 2)]
    return pd.DataFrame(rows, columns=["pair", "id_1", "id_2", "row_1", "col_1", "row_2", "col_2"])


def _fire_eyes(folder: Path, ids: list[str]) -> pd.DataFrame:
    """Pictures that pairs link are of one eye."""
    links = nx.Graph(_fire_points(folder, ids)[["id_1", "id_2"]].values.tolist())
    eyes = {id_: min(eye) for eye in nx.connected_components(links) for id_ in eye}
    return pd.DataFrame({"id": ids, "eye_id": [eyes[id_] for id_ in ids]})


def _clinic_eyes(_: Path, ids: list[str]) -> pd.DataFrame:
    eyes = [id_.partition("_f_")[0] for id_ in ids]
    sides = [{"OD": "right", "OI": "left"}[eye[-2:]] for eye in eyes]
    return pd.DataFrame({"id": ids, "eye_id": eyes, "eye": sides})


def _slo_eyes(_: Path, ids: list[str]) -> pd.DataFrame:
    return pd.DataFrame({"id": ids, "eye_id": [id_.partition("_")[0] for id_ in ids]})


_CLINIC = {"images": "{id}.jpg"}, {"eyes": _clinic_eyes}

# By set, or by split where that differs.
DOWNLOADS = {
    "rite": Download(
        {
            "images": "images/{id}_t*.tif",
            "av": "av/{id}_t*.png",
            "fov": "mask/{id}_t*_mask.gif",
        },
        {
            "discs": _discs_of_masks("od-masks/{id}_*"),
            "junctions": _rite_junctions,
            "angles": _rite_angles,
        },
    ),
    "hrf": Download(
        {
            "images": "images/{id}.[jJ][pP][gG]",
            "av": "{id}_AVmanual.png",
            "fov": "{id}_mask.tif",
        },
        {"discs": _hrf_discs},
    ),
    "gave": Download(
        {
            "images": "training/images/{id}.png",
            "av": "training/av/{id}.png",
            "fov": "training/masks/{id}.png",
        },
        quality=96,
        subsampling="4:4:4",
    ),
    "ravir": Download({"images": "training_images/{id}.png", "av": "training_masks/{id}.png"}),
    "ravir/unlabelled": Download({"images": "test/{id}.png"}),
    "idrid": Download(
        {"images": "*Localization/*/*Testing Set/{id}.jpg"},
        {"landmarks": _idrid_landmarks},
        scale=1 / 4,
        quality=93,
    ),
    "clinic": Download(*_CLINIC),
    "clinic/train": Download(*_CLINIC, scale=0.832, quality=88),
    "revisits": Download(*_CLINIC),
    "fire": Download(
        {"images": "{id}.jpg"},
        {"points": _fire_points, "eyes": _fire_eyes},
        scale=1 / 2,
        quality=92,
    ),
    "slo": Download({"images": "image_examples/{id}.tif"}, {"eyes": _slo_eyes}),
    "drishti": Download(
        {"images": "drishtiGS_{id}.png"},
        {"discs": _discs_of_masks("drishtiGS_{id}_ODsegSoftmap.png", 1 / 2)},
        scale=1 / 2,
        quality=92,
    ),
}
