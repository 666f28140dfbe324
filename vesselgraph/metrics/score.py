"""A score that keeps its counts, so that a set of images can be pooled and resampled."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from vesselgraph.arrays import Floats

# Takes counts along the first axis, with any further axes for resamples.
Formula = Callable[[Floats], Floats]


class Score(float):
    """A float that remembers the counts that it came from, and why it would be NaN."""

    counts: Floats
    formula: Formula
    needs: str

    def __new__(cls, formula: Formula, counts: ArrayLike, needs: str) -> Self:
        totals = np.asarray(counts, dtype=np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):
            score = super().__new__(cls, formula(totals))
        score.formula, score.counts, score.needs = formula, totals, needs
        return score

    def __reduce__(self) -> tuple[Any, ...]:
        return Score, (self.formula, self.counts, self.needs)


class Scores(dict[str, Score]):
    """Scores by name. Shares run from 0 to 1. `reasons` says why a score is NaN."""

    @property
    def reasons(self) -> dict[str, str]:
        return {name: f"needs {score.needs}" for name, score in self.items() if math.isnan(score)}


def ratio(part: SupportsFloat, whole: SupportsFloat, needs: str) -> Score:
    """`part / whole`, NaN where the whole is nothing. `needs` names what the whole counts."""
    return Score(_quotient, (float(part), float(whole)), needs)


def harmonic_mean(first: Score, second: Score) -> Score:
    """Of two ratios. It is 0 where only one of them has anything to count, and NaN for neither."""
    return Score(_harmonic_mean, (*first.counts, *second.counts), first.needs)


def pool(images: Iterable[Mapping[str, Score]]) -> Scores:
    """Each score over a whole set: the counts are summed, and not the scores averaged.

    Parameters
    ----------
    images : iterable of Scores
        One for each image, from `compare` or a single score.

    Returns
    -------
    Scores
        Every name that any image has.

    Examples
    --------
    >>> from vesselgraph.metrics import agreement
    >>> few, many = agreement([1.0], [0.0]), agreement([0.0] * 3, [0.0] * 3)
    >>> pool([few, many])["error"]
    0.25
    """
    pooled = Scores()
    for name, scores in _by_name(images).items():
        pooled[name] = Score(scores[0].formula, sum(s.counts for s in scores), scores[0].needs)
    return pooled


def intervals(
    images: Iterable[Mapping[str, Score]], *, resamples: int = 1000, seed: int = 0
) -> dict[str, tuple[float, float]]:
    """The 95% percentile bootstrap interval of each pooled score, resampling whole images.

    It is NaN where fewer than two images have anything to count.

    Parameters
    ----------
    images : iterable of Scores
        One for each image, from `compare` or a single score.
    resamples : int
        How many sets of images to draw.
    seed : int
        Of the draws.

    Returns
    -------
    dict of str to (float, float)
        The low and high end, by name.
    """
    return {name: _interval(scores, resamples, seed) for name, scores in _by_name(images).items()}


def resampled(
    images: Sequence[Mapping[str, Score]], name: str, *, resamples: int = 1000, seed: int = 0
) -> Floats:
    """A pooled score in each resample of the images. Lists of one length are resampled alike."""
    present = [scores[name] for scores in images if name in scores]
    if sum(score.counts.any() for score in present) < 2:
        return np.full(resamples, np.nan)
    nothing = np.zeros_like(present[0].counts)
    counts = np.array([scores[name].counts if name in scores else nothing for scores in images])
    size = len(images)
    draws = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), resamples)
    with np.errstate(invalid="ignore", divide="ignore"):
        return present[0].formula(counts.T @ draws.T)


def middle_95(values: Floats) -> tuple[float, float]:
    """The interval that holds 95% of the finite values."""
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, (2.5, 97.5)) if values.size else (math.nan, math.nan)
    return float(low), float(high)


def _by_name(images: Iterable[Mapping[str, Score]]) -> dict[str, list[Score]]:
    columns = defaultdict(list)
    for scores in images:
        for name, score in scores.items():
            columns[name].append(score)
    return columns


def _interval(scores: Sequence[Score], resamples: int, seed: int) -> tuple[float, float]:
    counted = [{"": score} for score in scores if score.counts.any()]
    return middle_95(resampled(counted, "", resamples=resamples, seed=seed))


def _quotient(counts: Floats) -> Floats:
    quotient: Floats = counts[0] / counts[1]
    return quotient


def _harmonic_mean(counts: Floats) -> Floats:
    first, second = counts[0] / counts[1], counts[2] / counts[3]
    mean = np.where(first * second > 0, 2 * first * second / (first + second), 0.0)
    return np.where(counts[1] + counts[3] > 0, mean, np.nan)
