"""Options that take one of a few words."""

from collections.abc import Iterable
from typing import Literal, get_args

from vesselgraph.errors import VesselGraphError

Variant = Literal["default", "paper"]


def require_choice(name: str, value: object, allowed: Iterable[str]) -> None:
    """Raise VesselGraphError, listing the words that `name` takes, unless `value` is one."""
    if value not in tuple(allowed):
        raise VesselGraphError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")


def is_paper(variant: Variant) -> bool:
    """Whether a stage should follow its paper with no departures."""
    require_choice("variant", variant, get_args(Variant))
    return variant == "paper"
