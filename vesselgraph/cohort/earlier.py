"""The folder `earlier/`, which takes whatever a run would otherwise overwrite."""

import hashlib
import itertools
from collections.abc import Iterable
from pathlib import Path

from vesselgraph import layout


def new_folder(out: Path, version: str) -> Path:
    """An empty folder for the results of one release."""
    names = itertools.chain([version], (f"{version}~{n}" for n in itertools.count(2)))
    folders = (out / layout.EARLIER / name.replace("/", "_") for name in names)
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    return folder


def move(out: Path, names: Iterable[str | Path], folder: Path) -> None:
    for name in names:
        if (out / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).replace(folder / name)


def make_way(out: Path, name: str, new_graph: bytes) -> None:
    """Clear an input's files for those of a new graph. Another graph is kept, with corrections."""
    paths = layout.outputs(name)
    graph = out / paths["vgz"]
    if graph.exists() and (old_graph := graph.read_bytes()) != new_graph:
        tag = hashlib.sha256(old_graph).hexdigest()[:8]
        for file in (out / paths["corrected"], graph):
            if file.exists():
                kept = out / layout.EARLIER / "replaced" / file.relative_to(out)
                kept.parent.mkdir(parents=True, exist_ok=True)
                file.replace(kept.with_suffix(f".{tag}.vgz"))
    for kind in paths.keys() - {"vgz"}:
        (out / paths[kind]).unlink(missing_ok=True)
