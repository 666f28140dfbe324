"""The scores of a set of images, as tables."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from vesselgraph.atomic import atomic_path
from vesselgraph.metrics.score import Scores, intervals, pool
from vesselgraph.spreadsheets import as_text, printable

EVERY_IMAGE = "all"
IMAGES_FILE = "scores_by_image.csv"
SUMMARY_FILE = "scores_pooled.csv"


@dataclass(frozen=True, repr=False)
class Evaluation:
    """By image name: the `scores`, the `groups`, and the `problems` that kept images unscored."""

    scores: dict[str, Scores]
    groups: dict[str, str]
    problems: dict[str, str]

    @cached_property
    def pooled(self) -> Scores:
        return pool(self.scores.values())

    @cached_property
    def images(self) -> pd.DataFrame:
        """A row a name, scored or not: image, status ("ok" or the problem), group, scores."""
        rows = [
            {
                "image": name,
                "status": self.problems.get(name, "ok"),
                "group": self.groups.get(name, ""),
                **{key: float(score) for key, score in self.scores.get(name, Scores()).items()},
            }
            for name in sorted({*self.scores, *self.problems})
        ]
        return pd.DataFrame(rows)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By group (first "all") and score: value, its 95% interval low to high, images, reason."""
        members = [(EVERY_IMAGE, list(self.scores.values()))] + [
            (group, [self.scores[name] for name in self.scores if self.groups[name] == group])
            for group in sorted({self.groups[name] for name in self.scores.keys() & self.groups})
        ]
        rows = []
        for group, images in members:
            pooled, bounds = pool(images), intervals(images)
            reasons = pooled.reasons
            for name, value in pooled.items():
                counted = sum(name in each and bool(each[name].counts.any()) for each in images)
                interval = (math.nan, math.nan) if name in reasons else bounds[name]
                rows.append((group, name, float(value), *interval, counted, reasons.get(name, "")))
        columns = ["group", "score", "value", "low", "high", "images", "reason"]
        return pd.DataFrame(rows, columns=columns)

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write `images` and `summary` into a folder, as CSV."""
        Path(out).mkdir(parents=True, exist_ok=True)
        for name, table in ((IMAGES_FILE, self.images), (SUMMARY_FILE, self.summary)):
            safe = table.map(lambda x: as_text(printable(x)) if isinstance(x, str) else x)
            with atomic_path(Path(out) / name) as partial:
                safe.to_csv(partial, index=False)

    def __repr__(self) -> str:
        return f"<Evaluation: {len(self.scores)} images scored, {len(self.problems)} not>"
