"""What a cohort is made of: one job for each row of the table."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from vesselgraph.graph.optic_disc import Disc

# What a file can be to a job. These are the manifest's column names too.
SOURCE_ROLES = ("image", "graph", "labels", "artery", "vein", "vessels")  # a job needs one
ROLES = (*SOURCE_ROLES, "fov", "disc")


@dataclass(frozen=True)
class Job:
    """One input. `image` is its name in the table; `fault` is why it cannot be analysed."""

    image: str
    files: Mapping[str, Path]  # absolute, by role, in the order of ROLES
    columns: Mapping[str, str] = field(default_factory=dict)  # passed through to the table
    id: str | None = None
    eye_id: str | None = None
    visit: str | None = None
    eye: str | None = None
    um_per_px: float | None = None
    disc: Disc | None = None
    fovea: tuple[float, float] | None = None
    axial_length_mm: float | None = None
    fault: str | None = None

    @classmethod
    def from_json(cls, text: str) -> Job:
        fields = json.loads(text)
        fields["files"] = {role: Path(path) for role, path in fields["files"].items()}
        fields["disc"] = fields["disc"] and Disc(**fields["disc"])
        fields["fovea"] = tuple(fields["fovea"]) if fields.get("fovea") else None
        return cls(**fields)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @property
    def main_file(self) -> Path | None:
        return next(iter(self.files.values()), None)

    @property
    def has_pictures(self) -> bool:
        """Whether there is more to draw than a saved graph."""
        return list(self.files) != ["graph"]

    def places(self) -> list[str]:
        """Where the files are, with no `..` in their paths."""
        return [os.path.normpath(path) for path in self.files.values()]

    def moved(self, origin: Path, destination: Path) -> Job:
        """This job once a folder has moved, with whichever of its files were in it."""
        files = {
            role: destination / path.relative_to(origin) if path.is_relative_to(origin) else path
            for role, path in zip(self.files, map(Path, self.places()), strict=True)
        }
        return replace(self, files=files)

    def settings(self) -> str:
        """All that decides the graph, besides what the files hold."""
        disc = self.disc and asdict(self.disc)
        return digest([list(self.files), self.eye, self.um_per_px, disc, self.fovea, self.fault])

    def stamp(self) -> str:
        """Changes with any write to a file. While it stays, the files need not be read."""
        return digest([(str(path), file_state(path)) for path in self.files.values()])

    def content(self) -> str | None:
        """A hash of what the files hold, or None if one cannot be read."""
        hashes = []
        try:
            for path in self.files.values():
                if not path.is_file():
                    return None
                with path.open("rb") as file:
                    hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError:
            return None
        return digest(hashes)


def digest(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def file_state(path: Path) -> tuple[int, int, int] | None:
    """The change time is in it because copying tools put the modification time back."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
