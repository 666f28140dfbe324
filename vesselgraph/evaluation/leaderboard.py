"""Several models on the same images, ranked, with an interval on each difference."""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import pandas as pd

from vesselgraph.atomic import atomic_path
from vesselgraph.evaluation.scoreboard import (
    IMAGES_FILE,
    SUMMARY_FILE,
    Evaluation,
    ScoreNames,
    chosen_scores,
    write_csv,
)
from vesselgraph.metrics.failure import can_rank, lower_is_better
from vesselgraph.metrics.score import middle_95, resampled
from vesselgraph.spreadsheets import printable

RANK_BY = "apls"
FOOTNOTE = "* The 95% interval, from resampling the same images for both models, leaves out zero."

_MARKDOWN_MARKS = re.compile(r"([\\`*\[\]|~$&]|(?<![^\W_])_|_(?![^\W_]))")
_LATEX_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
_LATEX_WORDS |= {"<": "textless", ">": "textgreater", "|": "textbar"}
_LATEX = str.maketrans(
    {mark: f"\\{word}{{}}" for mark, word in _LATEX_WORDS.items()}
    | {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # which the line break before would swallow
)

Rows = list[list[str]]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    """What `evaluate` gives for several models.

    Each method's `scores` is a list of names, "all", or None for the headline scores.

    Attributes
    ----------
    models : dict of str to Evaluation
        Each model's own scores, all of the same images.
    rank_by : str
        The score that sets the order.
    """

    models: dict[str, Evaluation]
    rank_by: str = RANK_BY

    def table(self, scores: ScoreNames = None) -> pd.DataFrame:
        """A row a model, best first: rank, model, images, failed, and the pooled scores.

        Parameters
        ----------
        scores : list of str or "all", optional
        """
        names = self._names(scores)
        table = pd.DataFrame(
            {"model": model, "images": len(result.scores), "failed": len(result.failed)}
            | {name: float(result.pooled.get(name, math.nan)) for name in names}
            for model, result in self.models.items()
        )
        ascending = lower_is_better(self.rank_by)
        ranks = table[self.rank_by].rank(method="min", ascending=ascending, na_option="bottom")
        table.insert(0, "rank", ranks.astype(int))
        return table.sort_values("rank", kind="stable", ignore_index=True)

    def differences(self, scores: ScoreNames = None) -> pd.DataFrame:
        """For every two models and each score, `model` less `other`, which is ranked above it.

        The columns are model, other, score, difference, low, high and clear. The 95% interval from
        low to high is paired: each resample of images is the same for both. It is clear if it
        leaves out zero.

        Parameters
        ----------
        scores : list of str or "all", optional
        """
        names, table = self._names(scores), self.table(scores).set_index("model")
        draws = cache(lambda model, name: resampled(list(self.models[model].scores.values()), name))
        rows = []
        for other, model in combinations(table.index, 2):
            for name in names:
                low, high = middle_95(draws(model, name) - draws(other, name))
                difference = table.at[model, name] - table.at[other, name]
                rows.append((model, other, name, difference, low, high, low > 0 or high < 0))
        columns = ["model", "other", "score", "difference", "low", "high", "clear"]
        return pd.DataFrame(rows, columns=columns)

    def to_markdown(self, scores: ScoreNames = None) -> str:
        """The table with the best of each score in bold, and each difference from the first.

        Parameters
        ----------
        scores : list of str or "all", optional
        """

        def escape(text: str) -> str:
            return _MARKDOWN_MARKS.sub(r"\\\1", text).replace("<", "&lt;")

        def lines(header: list[str], *rows: list[str]) -> str:
            return "".join(
                f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)
            )

        ranking, gaps = self.cells(scores, escape, "**{}**")
        return f"{lines(*ranking)}\n{lines(*gaps)}\n{escape(FOOTNOTE)}\n"

    def to_latex(self, scores: ScoreNames = None) -> str:
        """The same two tables as `tabular` environments, which need the package booktabs.

        Parameters
        ----------
        scores : list of str or "all", optional
        """

        def tabular(*rows: list[str]) -> str:
            header, *body = (f"{' & '.join(row)} \\\\\n" for row in rows)
            columns = "ll" + "r" * (len(rows[0]) - 2)
            rules = f"\\toprule\n{header}\\midrule\n{''.join(body)}\\bottomrule\n"
            return f"\\begin{{tabular}}{{{columns}}}\n{rules}\\end{{tabular}}\n"

        ranking, gaps = self.cells(scores, lambda text: text.translate(_LATEX), "\\textbf{{{}}}")
        return f"{tabular(*ranking)}\n{tabular(*gaps)}\n{FOOTNOTE.translate(_LATEX)}\n"

    def cells(
        self, scores: ScoreNames = None, escape: Callable[[str], str] = str, best: str = "{}"
    ) -> tuple[Rows, Rows]:
        """Those two tables as rows of text, each with its header first.

        Parameters
        ----------
        scores : list of str or "all", optional
        escape : callable
            Makes a name safe for the format.
        best : str
            The template for the best value of a score.
        """
        table, differences = self.table(scores), self.differences(scores)

        def text(name: str) -> str:
            return escape(" ".join(printable(name).split()))

        def column(name: str) -> list[str]:
            values = table[name]
            if name in ("rank", "model", "images", "failed"):
                return [text(value) for value in values]
            top = values.min() if lower_is_better(name) else values.max()
            return [
                (best if value == top and can_rank(name) else "{}").format(_number(value))
                for value in values
            ]

        ranking = [list(row) for row in zip(*([text(x), *column(x)] for x in table), strict=True)]
        leader = table["model"][0]
        gaps = [["model", "score", f"difference from {text(leader)}", text("95% interval")]]
        for row in differences[differences["other"] == leader].itertuples():
            gap = _number(row.difference, "+") + (text("*") if row.clear else "")
            bounds = "" if math.isnan(row.low) else f"{row.low:+.3f} to {row.high:+.3f}"
            gaps.append([text(row.model), text(row.score), gap, bounds])
        return ranking, gaps

    def save(self, out: str | os.PathLike[str], scores: ScoreNames = None) -> None:
        """Write the leaderboard as Markdown, LaTeX and CSV, and every score of every model.

        Parameters
        ----------
        out : path
            A folder.
        scores : list of str or "all", optional
            Those of the leaderboard and of the differences.
        """
        folder = Path(out)
        folder.mkdir(parents=True, exist_ok=True)
        for suffix, text in {"md": self.to_markdown(scores), "tex": self.to_latex(scores)}.items():
            with atomic_path(folder / f"leaderboard.{suffix}") as partial:
                partial.write_text(text, encoding="utf-8")
        write_csv(self.table(scores), folder / "leaderboard.csv")
        write_csv(self.differences(scores), folder / "differences.csv")
        for file, part in (IMAGES_FILE, "images"), (SUMMARY_FILE, "summary"):
            tables = {model: getattr(result, part) for model, result in self.models.items()}
            joined = pd.concat(tables, names=["model"]).copy()  # which packs its many columns
            write_csv(joined.reset_index("model"), folder / file)

    def _names(self, scores: ScoreNames) -> Sequence[str]:
        names = chosen_scores(scores, self.models.values())
        return names if self.rank_by in names else [self.rank_by, *names]

    def __repr__(self) -> str:
        return f"<Leaderboard by {self.rank_by}: {', '.join(self.table()['model'])}>"


def _number(value: float, sign: str = "") -> str:
    return "n/a" if math.isnan(value) else f"{value:{sign}.3f}"
