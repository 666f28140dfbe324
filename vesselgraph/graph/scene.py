"""What a graph knows about the image that it came from."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from vesselgraph.choices import require_choice
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.field import Field
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.graph.readonly import read_only

Eye = Literal["left", "right"]
Modality = Literal["colour", "grey"]
EYES, MODALITIES = get_args(Eye), get_args(Modality)
# From adaptive optics to thumbnails. A size given in millimetres or nanometres falls outside.
PLAUSIBLE_UM_PER_PX = (0.5, 100.0)
EYE_FROM = "eye_from"  # in the provenance, for a side that was not stated
SIDE_CONFIDENCE = "side_confidence"  # in the quality, for a side that is a guess


@dataclass(frozen=True)
class Scene:
    """Everything besides the vessels that measuring needs. What is not known is None.

    Parameters
    ----------
    shape : (rows, cols)
        Of the image.
    field : Field, optional
        The field of view.
    disc : Disc, optional
    fovea : (row, col), optional
    eye : {"left", "right"}, optional
        By default "left" if the fovea lies to the right of the disc, and "right" if to its left.
    modality : {"colour", "grey"}, optional
    um_per_px : float, optional
        The size of a pixel, from 0.5 to 100.
    quality : mapping
        Image quality measures by name. Empty if the graph was made without an image.
    provenance : mapping
        What made the graph (method, options, version, weights), as JSON values.

    Examples
    --------
    >>> Scene((584, 565)).replace(disc=Disc(260, 88, 40)).disc.radius
    40.0
    """

    shape: tuple[int, int]
    field: Field | None = None
    disc: Disc | None = None
    fovea: tuple[float, float] | None = None
    eye: Eye | None = None
    modality: Modality | None = None
    um_per_px: float | None = None
    quality: Mapping[str, float] = dataclasses.field(default_factory=dict)
    provenance: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", (int(self.shape[0]), int(self.shape[1])))
        if self.fovea is not None:
            object.__setattr__(self, "fovea", checked_place(self.fovea, "the fovea"))
        if self.field is not None and self.field.shape != self.shape:
            raise VesselGraphError(
                f"the field of view has shape {self.field.shape}, but the image {self.shape}"
            )
        if self.disc is not None and not isinstance(self.disc, Disc):
            raise VesselGraphError(f"disc must be a Disc(row, col, radius), not {self.disc!r}")
        if self.eye is not None:
            require_choice("eye", self.eye, EYES)
        if self.modality is not None:
            require_choice("modality", self.modality, MODALITIES)
        if self.um_per_px is not None:
            object.__setattr__(self, "um_per_px", float(self.um_per_px))
            low, high = PLAUSIBLE_UM_PER_PX
            if not low <= self.um_per_px <= high:
                raise VesselGraphError(
                    f"um_per_px={self.um_per_px:g} is not a plausible pixel size: "
                    f"give micrometres per pixel, between {low:g} and {high:g}"
                )
        # The network that found a fovea has also said the side, if it could.
        if self.eye is None and self.disc and self.fovea and "fovea_confidence" not in self.quality:
            down, right = self.fovea[0] - self.disc.row, self.fovea[1] - self.disc.col
            if abs(right) > abs(down):
                object.__setattr__(self, "eye", "left" if right > 0 else "right")
                object.__setattr__(self, "provenance", {**self.provenance, EYE_FROM: "fovea"})
        for name in ("quality", "provenance"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def replace(self, **changes: Any) -> Scene:
        """A copy with other values for the named fields, checked like a new scene.

        Parameters
        ----------
        **changes
            New values for fields of the scene, by name.

        Returns
        -------
        Scene
        """
        if changes.get("eye", self.eye) != self.eye and "provenance" not in changes:
            # A side that is given is stated, and no guess.
            changes["provenance"] = _without(self.provenance, EYE_FROM)
            changes.setdefault("quality", _without(self.quality, SIDE_CONFIDENCE))
        return dataclasses.replace(self, **changes)


def checked_place(place: Any, name: str) -> tuple[float, float]:
    """A finite `(row, col)`, or an error that names what it should be."""
    try:
        row, col = map(float, place)
    except TypeError, ValueError:
        row = col = math.nan
    if not math.isfinite(row + col):
        raise VesselGraphError(f"{name} must be a finite (row, col), not {place!r}")
    return row, col


def _without(mapping: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name != key}
