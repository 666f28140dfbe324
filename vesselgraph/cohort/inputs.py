"""Turning files, folders and manifests into jobs."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from vesselgraph import layout
from vesselgraph.cohort import manifest
from vesselgraph.cohort.jobs import Job, file_state
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph import files as graph_files
from vesselgraph.imaging.images import SUFFIXES, is_dicom
from vesselgraph.spreadsheets import printable

_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")


class Inputs:
    """The jobs that some paths stand for, in a fixed order, without holding them in memory.

    With `masks`, plain files are label images and not photographs. `skipped` counts, by extension,
    the files in folders that are not images.
    """

    def __init__(self, paths: Sequence[Path], *, masks: bool = False) -> None:
        self.paths = list(dict.fromkeys(paths))
        self.role = "labels" if masks else "image"
        self.skipped: Counter[str] = Counter()
        if not any(map(os.path.lexists, self.paths)):
            raise VesselGraphError(f"no such file or folder: {', '.join(map(str, paths[:3]))}")
        for path in self.paths:
            if path.suffix.lower() in _OTHER_WORKBOOKS:
                raise VesselGraphError(f"save the manifest {path} as .xlsx or CSV")

    def __iter__(self) -> Iterator[Job]:
        self.skipped.clear()
        for path in self.paths:
            yield from self._walk(path) if path.is_dir() else self._listed(path)

    def check_present(self) -> None:
        """Stop where there is nothing to read, as when a drive is not mounted."""
        first_missing = None
        for job in self:
            if job.main_file and file_state(job.main_file):
                return
            first_missing = first_missing or job.main_file
        if first_missing is None:
            raise VesselGraphError("the inputs hold no images")
        raise VesselGraphError(
            f"every input is missing, starting with {printable(first_missing)}; "
            "is a drive not mounted? Nothing was changed."
        )

    def common_folder(self) -> tuple[str, ...]:
        """The parts of the deepest folder that holds every input. Outputs mirror what is below."""
        common: tuple[str, ...] | None = None
        for folder in self._folders():
            parts = Path(os.path.normpath(folder)).parts
            common = parts if common is None else common
            while parts[: len(common)] != common:
                common = common[:-1]
        return common or ()

    def _folders(self) -> Iterator[Path]:
        for path in self.paths:
            if path.is_dir():
                yield path.absolute()
            else:
                files = (job.main_file for job in self._listed(path))
                yield from (file.parent for file in files if file and file_state(file))

    def _listed(self, path: Path) -> Iterator[Job]:
        if path.suffix.lower() in manifest.SUFFIXES:
            return manifest.read_manifest(path)
        return iter([self._job(path)])

    def _job(self, path: Path, fault: str | None = None) -> Job:
        role = "graph" if path.suffix.lower() == graph_files.SUFFIX else self.role
        return Job(printable(path), {role: path.absolute()}, fault=fault)

    def _walk(self, top: Path) -> Iterator[Job]:
        unreadable: list[OSError] = []
        for folder, subfolders, names in os.walk(top, onerror=unreadable.append, followlinks=True):
            here = Path(folder)
            ours = layout.FOLDERS if layout.LEDGER in names else ()
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not (_is_hidden(name) or name in ours or _loops_back(here / name))
            )
            for name in sorted(names):
                if _is_hidden(name) or (ours and name.startswith(layout.FILES)):
                    continue
                if self._is_input(here / name):
                    yield self._job(here / name)
                else:
                    self.skipped[printable(Path(name).suffix.lower())] += 1
        for error in unreadable:
            yield self._job(Path(error.filename), f"cannot list this folder: {error.strerror}")

    def _is_input(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix in (*SUFFIXES, graph_files.SUFFIX) or (
            self.role == "labels" and suffix == ".npy"
        ):
            return True
        try:  # archives name DICOM files with a number or a UID
            return path.name != "DICOMDIR" and path.is_file() and is_dicom(path)
        except OSError:
            return True  # its row will say why it cannot be read


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _loops_back(folder: Path) -> bool:
    return folder.is_symlink() and any(
        folder.samefile(above) for above in folder.absolute().parents
    )
