"""What changed in an eye between two photographs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from vesselgraph.arrays import Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource
from vesselgraph.visits.alignment import Alignment
from vesselgraph.visits.biomarker_changes import VALUES, biomarker_changes, why_ungradable
from vesselgraph.visits.common_ground import common_ground
from vesselgraph.visits.differences import Differences, SharedVessels
from vesselgraph.visits.matching import Matching, match
from vesselgraph.visits.vessel_changes import SUMMARISED, change_columns, vessel_changes
from vesselgraph.visits.voting import vote_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUNDS = ("", "_low", "_high")
_OF_ALIGNMENT = ("score", "overlap", "residual_px", "scale", "rotation_deg")
_HEADLINES = ("avr", "crae_px", "crve_px")
SUMMARY_COLUMNS = (
    *_OF_ALIGNMENT,
    *("gradable", "vessels", "matched_share", "lost_share", "gained_share"),
    *(f"{name}_change{bound}" for name in SUMMARISED for bound in _BOUNDS),
    *(f"{name}_{part}" for name in _HEADLINES for part in VALUES),
    "reasons",
)


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """What differs between two photographs of one eye. Made by `change`.

    Every change is a share of the value before: -0.15 is 15% less. Lengths are in the pixels of
    the photograph before. `_low` and `_high` bound a 95% interval.

    Attributes
    ----------
    vessels : pandas.DataFrame
        One row for each matched vessel, with its width, tortuosity and length. The vessel whose
        width most surely changed more than that of its like (`width_excess`) comes first.
    matching : Matching
        With before as "fixed" and after as "moving". It tells what vanished or appeared.
    """

    vessels: pd.DataFrame
    matching: Matching
    _paths: list[list[Floats]]
    _means: dict[str, Differences]
    _labelled: tuple[VesselGraph, VesselGraph]

    @property
    def alignment(self) -> Alignment:
        """Where after lies on before."""
        return self.matching.alignment

    @cached_property
    def common(self) -> tuple[VesselGraph, VesselGraph]:
        """Before and after in one frame, with one field, one disc and one set of labels.

        Each has only the vessels that the other photograph shows too, or would have shown.
        """
        return common_ground(self.matching, self._labelled)

    @cached_property
    def biomarkers(self) -> pd.DataFrame:
        """By biomarker of the `common` graphs: before, after, change, its interval, and reason.

        A change has an interval where `measure` gives one.
        """
        return biomarker_changes(self.alignment, self.common)

    @cached_property
    def summary(self) -> dict[str, float | str]:
        """The whole eye as one flat row, with the keys in `SUMMARY_COLUMNS`."""
        alignment = self.alignment
        before, after = self.matching.shares("fixed"), self.matching.shares("moving")
        row: dict[str, float | str] = {name: getattr(alignment, name) for name in _OF_ALIGNMENT}
        row |= {
            "gradable": int(not why_ungradable(alignment)),
            "vessels": len(self.vessels),
            "matched_share": before["matched"] / (1 - before["out_of_view"]),
            "lost_share": before["absent"] / (1 - before["out_of_view"]),
            "gained_share": after["absent"] / (1 - after["out_of_view"]),
        }
        reasons = {}
        for name in SUMMARISED:
            columns = change_columns(f"{name}_change", self._means[name])
            row |= {column: float(values[0]) for column, values in columns.items()}
            if np.isnan(self._means[name].values[0]):
                reasons[name] = "too few vessels are matched"
        headlines = biomarker_changes(alignment, self.common, _HEADLINES)
        for name in _HEADLINES:
            values = headlines.loc[name]
            row |= {f"{name}_{part}": float(value) for part, value in values.drop("reason").items()}
            if values["reason"]:
                reasons[name] = values["reason"]
        return row | {"reasons": "; ".join(f"{name}: {why}" for name, why in reasons.items())}

    def paths(self, vessel: int) -> list[Floats]:
        """The matched pieces of one vessel, as `(row, col)` points of the photograph before.

        Parameters
        ----------
        vessel : int
            An index of `vessels`.
        """
        if vessel not in range(len(self._paths)):
            raise VesselGraphError(f"there is no matched vessel {vessel!r}")
        return self._paths[vessel]

    def plot(
        self,
        image: ImageSource | None = None,
        *,
        color: str = "width_change",
        ax: Axes | None = None,
    ) -> Axes:
        """Colour the matched vessels by their change, and mark those that vanished or appeared.

        Parameters
        ----------
        image : path or array, optional
            The photograph before.
        color : {"width_change", "width_excess", "tortuosity_change", "length_change"}
            The column of `vessels` to draw. A vessel is bold where its interval excludes zero.
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.
        """
        from vesselgraph.plot.change import plot_change

        return plot_change(self, image, color=color, ax=ax)

    def __repr__(self) -> str:
        arteries, veins = (
            np.expm1(self._means[f"width_{n}"].values[0]) for n in ("artery", "vein")
        )
        return (
            f"<Change: {len(self.vessels)} matched vessels, "
            f"artery widths {arteries:+.1%}, vein widths {veins:+.1%}>"
        )


def change(
    before: VesselGraph, after: VesselGraph, *, alignment: Alignment | None = None
) -> Change:
    """Measure what changed between two photographs of one eye, vessel by vessel and as a whole.

    Both are brought to the scale of `before`, and compared only where both show the vessel.

    Parameters
    ----------
    before, after : VesselGraph
        Made by the same method and weights, since those differ in their widths.
    alignment : Alignment, optional
        `align(before, after)`, if it is at hand.

    Raises
    ------
    NoMatchError
        A `VesselGraphError`, if the graphs are not of one eye.

    Examples
    --------
    >>> import skimage.data
    >>> import vesselgraph as vg
    >>> image = skimage.data.retina()[::2, ::2]
    >>> before = vg.analyze(image)
    >>> after = before.replace(point_widths=0.9 * before.point_widths)
    >>> round(vg.change(before, after).summary["width_change"], 2)
    -0.1
    """
    matching = match(before, after, alignment=alignment)
    pairing = matching.pairings["fixed"]
    labelled = vote_labels(pairing, matching.pairings["moving"])
    vessels = SharedVessels.of(pairing)
    if not len(vessels.points):
        raise VesselGraphError("the graphs match, but share no vessel long enough to compare")
    table, means = vessel_changes(pairing, vessels, labelled[0])
    paths: list[list[Floats]] = [[] for _ in range(len(table))]
    for stretch, vessel in zip(vessels.stretches, vessels.stretch_vessels, strict=True):
        paths[vessel].append(
            pairing.ours.coords[pairing.first[stretch] : pairing.last[stretch] + 1]
        )
    table = table.sort_values("p_value", kind="stable")
    ranked = table.reset_index(drop=True).rename_axis("rank")
    return Change(ranked, matching, [paths[index] for index in table.index], means, labelled)
