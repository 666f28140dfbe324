"""The scores of a set of images, as tables."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from vesselgraph.atomic import atomic_path
from vesselgraph.choices import require_choice
from vesselgraph.metrics.failure import score_names
from vesselgraph.metrics.score import Scores, intervals, pool
from vesselgraph.spreadsheets import as_text, printable

EVERY_IMAGE = "all"
IMAGES_FILE = "scores_by_image.csv"
SUMMARY_FILE = "scores_pooled.csv"
# Each counts the whole reference, so that no model gains by leaving out what is hard. The last is
# the exception, and says how the paths were lost.
HEADLINE = (
    *("dice", "dice_artery", "dice_vein", "av_accuracy_all", "cldice"),
    *("apls", "apls_artery", "apls_vein", "junction_f1", "tree_splits"),
)

ScoreNames = Sequence[str] | Literal["all"] | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` gives for one model.

    Attributes
    ----------
    scores : dict of str to Scores
        By image. A failed image has the scores of a failure.
    groups : dict of str to str
        By image.
    problems : dict of str to str
        Why an image failed, or was not scored at all.
    notes : dict of str to str
        How a prediction was read, where it was a softmax or logits, or was resampled.
    """

    scores: dict[str, Scores]
    groups: dict[str, str]
    problems: dict[str, str]
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def failed(self) -> dict[str, str]:
        """The problems that count against the model: a missing, empty or absurd prediction."""
        return {name: cause for name, cause in self.problems.items() if name in self.scores}

    @cached_property
    def pooled(self) -> Scores:
        """Each score over all images, failed ones included."""
        return pool(self.scores.values())

    @cached_property
    def images(self) -> pd.DataFrame:
        """A row a name, scored or not: image, status ("ok" or the problem), group, note, scores."""
        rows = [
            {
                "image": name,
                "status": self.problems.get(name, "ok"),
                "group": self.groups.get(name, ""),
                "note": self.notes.get(name, ""),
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
        """Write `images` and `summary` as CSV.

        Parameters
        ----------
        out : path
            A folder.
        """
        Path(out).mkdir(parents=True, exist_ok=True)
        write_csv(self.images, Path(out) / IMAGES_FILE)
        write_csv(self.summary, Path(out) / SUMMARY_FILE)

    def __repr__(self) -> str:
        failed = len(self.failed)
        return (
            f"<Evaluation: {len(self.scores)} images, of which {failed} failed; "
            f"{len(self.problems) - failed} not scored>"
        )


def chosen_scores(scores: ScoreNames, results: Iterable[Evaluation]) -> list[str]:
    """The names asked for. By default, the headline scores that some result has a value for."""
    pooled = [result.pooled for result in results]
    if scores is None:
        return [name for name in HEADLINE if not all(math.isnan(each[name]) for each in pooled)]
    if scores == "all":
        return list(dict.fromkeys(name for each in pooled for name in each))
    names = [scores] if isinstance(scores, str) else list(dict.fromkeys(scores))
    for name in names:
        require_choice("a score", name, score_names())
    return names


def write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.map(lambda cell: as_text(printable(cell)) if isinstance(cell, str) else cell)
    with atomic_path(path) as partial:
        safe.to_csv(partial, index=False)
