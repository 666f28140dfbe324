"""The options that every input of a cohort shares."""

from dataclasses import asdict, dataclass
from typing import Any

from vesselgraph.biomarkers import DEFINITIONS_VERSION
from vesselgraph.cohort.layout import EXPORTS
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.scene import Scene
from vesselgraph.imaging.labels import SCHEMES
from vesselgraph.methods.dispatch import check_options
from vesselgraph.network.weights import BUNDLED, weights_hash, weights_path
from vesselgraph.version import __version__


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    variant: str = "default"
    modality: str | None = None
    weights: str | None = None
    network: bool = True
    um_per_px: float | None = None
    masks: bool = False
    scheme: str = "auto"
    export: tuple[str, ...] = ()

    def check(self) -> None:
        """Refuse a wrong option once, before any work, and not in every row."""
        check_options(self.method, self.variant, self.modality, network=self.network)
        Scene((1, 1), um_per_px=self.um_per_px)
        chosen = [("scheme", self.scheme, SCHEMES), *(("export", e, EXPORTS) for e in self.export)]
        for name, value, allowed in chosen:
            if value not in allowed:
                raise VesselGraphError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")

    def recipe(self) -> dict[str, Any]:
        """All that decides the numbers, apart from the inputs. Weights count by their content."""
        options = asdict(self) | {"weights": self.weights and weights_hash(self.weights)}
        del options["export"]
        bundled = {name: weights_hash(name) for name in BUNDLED if weights_path(name).exists()}
        release = {"version": __version__, "definitions_version": DEFINITIONS_VERSION}
        return {**release, **options, "bundled_weights": bundled}
