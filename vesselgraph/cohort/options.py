"""The options that every input of a cohort shares."""

from collections.abc import Iterable
from typing import Any

from vesselgraph.biomarkers import DEFINITIONS_VERSION, REGIONS
from vesselgraph.choices import require_choice
from vesselgraph.cohort import plugins
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.labels import SCHEMES, Scheme
from vesselgraph.layout import EXPORTS
from vesselgraph.methods.dispatch import analyze, check_options
from vesselgraph.network.weights import BUNDLED, weights_hash, weights_path
from vesselgraph.version import __version__

_OF_ONE_IMAGE = ("vessels", "disc", "fov", "fovea", "eye")
# Every other option of `analyze` is one of a cohort too, with the same default.
_DEFAULTS = analyze.__kwdefaults__ or {}
_SHARED = {name: value for name, value in _DEFAULTS.items() if name not in _OF_ONE_IMAGE}


class Options:
    """A wrong option is refused here: once, before any work, and not in every row."""

    def __init__(
        self,
        *,
        masks: bool,
        scheme: Scheme,
        export: str | Iterable[str],
        regions: str | Iterable[str],
        **given: Any,
    ) -> None:
        self.masks, self.scheme = masks, scheme
        self.export = _each_once(export)
        self.regions = tuple(name for name in _each_once(regions) if name != "field")
        self.packed_biomarkers = plugins.pack()
        self.of_analyze = shared = _SHARED | given
        require_choice("scheme", scheme, SCHEMES)
        for each in self.export:
            require_choice("export", each, EXPORTS)
        for each in self.regions:
            require_choice("region", each, REGIONS)
        for name in given:
            require_choice("an option of analyze for a cohort", name, _SHARED)
        check_options(
            shared["method"], shared["variant"], shared["modality"], network=shared["network"]
        )
        Scene((1, 1), um_per_px=shared["um_per_px"])
        if shared["weights"] is not None:  # a path that holds in any worker's directory
            shared["weights"] = str(weights_path(shared["weights"]).absolute())

    def recipe(self) -> dict[str, Any]:
        """All that decides the numbers, but inputs and users' code. Weights count by content."""
        weights = self.of_analyze["weights"]
        return {
            "version": __version__,
            "definitions_version": DEFINITIONS_VERSION,
            **self.of_analyze,
            "weights": weights and weights_hash(weights),
            "masks": self.masks,
            "scheme": self.scheme,
            "regions": list(self.regions),
            "bundled_weights": {n: weights_hash(n) for n in BUNDLED if weights_path(n).exists()},
        }


def _each_once(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
