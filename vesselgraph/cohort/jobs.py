"""What a cohort is made of: one job for each row of the table."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vesselgraph.graph.optic_disc import Disc

# What a file can be to a job. These are the manifest's column names too.
VESSEL_ROLES = ("labels", "artery", "vein", "vessels")
ROLES = ("image", *VESSEL_ROLES, "fov", "disc")


@dataclass(frozen=True)
class Job:
    """One input. `image` is its name in the table; `fault` is why it cannot be analysed."""

    image: str
    files: Mapping[str, Path]  # absolute, by role, in the order of ROLES
    eye: str | None = None
    um_per_px: float | None = None
    disc: Disc | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # passed through to the table
    fault: str | None = None

    @property
    def main_file(self) -> Path | None:
        return next(iter(self.files.values()), None)

    def fingerprint(self) -> str:
        """Changes whenever the result could: with a setting, or with any write to a file."""
        files = [(role, str(path), file_state(path)) for role, path in self.files.items()]
        facts = [files, self.eye, self.um_per_px, repr(self.disc), self.fault]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def file_state(path: Path) -> tuple[int, int, int] | None:
    """The change time is in it because copying tools put the modification time back."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
