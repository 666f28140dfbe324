"""Lay out the data folder from the sets' public downloads, as docs/data.md describes.

    python -m benchmarks.lay_out DOWNLOADS DATA

DOWNLOADS has a folder for each set that you have fetched. A split that DATA already holds is left
alone. At the end, labels and tables are compared with those that our figures came from.
"""

import argparse
import hashlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.downloads import DOWNLOADS, Download, find

SPLITS = Path(__file__).with_name("splits.csv")
CHECKSUMS = Path(__file__).with_name("checksums.csv")
SAME_DOWNLOAD = {"revisits": "clinic"}


def listed_ids() -> dict[str, list[str]]:
    """By split, such as "rite/test"."""
    return pd.read_csv(SPLITS, dtype=str).groupby("split")["id"].agg(list).to_dict()


def lay_out(downloads: Path, data: Path, splits: dict[str, list[str]]) -> list[str]:
    """Make each split whose set is in `downloads`, and return what could not be made."""
    problems = []
    for split, ids in splits.items():
        name = split.partition("/")[0]
        download = DOWNLOADS.get(split, DOWNLOADS.get(name))
        source, out = downloads / SAME_DOWNLOAD.get(name, name), data / split
        if download is None or not source.is_dir():
            continue
        try:
            if not out.exists():
                _write_pictures(download, source, ids, out)
        except OSError as error:
            problems.append(f"{split}: {error}")
            continue
        for table, make in download.tables.items():
            try:
                if not (out / f"{table}.csv").exists():
                    make(source, ids).to_csv(out / f"{table}.csv", index=False)
            except (OSError, KeyError, ValueError) as error:
                problems.append(f"{split}/{table}.csv: {error!r}")
    return problems


def _write_pictures(download: Download, source: Path, ids: list[str], out: Path) -> None:
    """All or none, since figures on a part of a split would pass for ours."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as temporary:
        draft = Path(temporary) / out.name
        for kind, pattern in download.pictures.items():
            (draft / kind).mkdir(parents=True)
            for id_ in ids:
                path = find(source, pattern.format(id=id_))
                _write_picture(download, kind, path, draft / kind / id_)
        draft.rename(out)


def _write_picture(download: Download, kind: str, path: Path, stem: Path) -> None:
    with Image.open(path) as picture:
        if kind == "fov":
            Image.fromarray(np.asarray(picture.convert("L")) > 127).save(f"{stem}.png")
        elif kind == "images" and download.quality:
            size = [round(side * download.scale) for side in picture.size]
            smaller = picture.convert("RGB").resize(size, Image.Resampling.LANCZOS)
            smaller.save(f"{stem}.jpg", quality=download.quality, subsampling=download.subsampling)
        elif picture.format == "JPEG":
            shutil.copyfile(path, f"{stem}{path.suffix}")
        else:
            picture.save(f"{stem}.png")


def checksums(data: Path, splits: dict[str, list[str]]) -> dict[str, str]:
    """Of each table's rows in any order, and of the pixels in each folder of PNG files."""
    digests = {}
    for part in sorted(path for split in splits for path in (data / split).glob("*")):
        digest = hashlib.sha256()
        if pictures := sorted(part.glob("*.png")):
            for path in pictures:
                with Image.open(path) as picture:
                    digest.update(path.stem.encode() + picture.convert("RGB").tobytes())
        elif part.suffix == ".csv" and part.stem != "eyes":  # eyes may be called anything
            table = pd.read_csv(part, dtype={"id": str})
            digest.update("".join(sorted(table.to_csv(index=False).splitlines())).encode())
        else:
            continue
        digests[part.relative_to(data).as_posix()] = digest.hexdigest()[:16]
    return digests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("downloads", type=Path)
    parser.add_argument("data", type=Path)
    arguments, splits = parser.parse_args(), listed_ids()
    problems = lay_out(arguments.downloads, arguments.data, splits)
    ours = pd.read_csv(CHECKSUMS, dtype=str, index_col="part")["checksum"]
    for part, digest in checksums(arguments.data, splits).items():
        if part in ours:
            print(f"{part}: {'the same as' if digest == ours[part] else 'DIFFERS from'} ours")
    if absent := [split for split in splits if not (arguments.data / split).exists()]:
        print(f"Not there: {', '.join(absent)}")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
