"""The picture behind the report: one SVG with the photograph and each layer of the overlay.

Opened alone it shows everything. With a fragment (`eye.svg#vein`) it shows that layer alone, so
a page on disk can stack the layers as plain images.
"""

import base64
from collections.abc import Iterable, Sequence

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers import avr_vessels
from vesselgraph.graph.codes import KINDS, LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.plot.overlay import DISC_COLOUR, KIND_COLOURS, LABEL_COLOURS

LAYERS = {  # from the bottom up
    "photograph": "Photograph",
    "avr": "AVR vessels",
    "unknown": "Unknown",
    "vein": "Veins",
    "artery": "Arteries",
    "junctions": "Junctions",
    "disc": "Disc, zone B",
}
_SIDE = 2000  # of the drawing, in whole units


def draw_layers(graph: VesselGraph, photograph_jpeg: bytes | None, ratio: str) -> bytes:
    """`ratio` names the AVR whose vessels are marked."""
    scale = _SIDE / max(graph.shape)
    height, width = (f"{side * scale:.1f}" for side in graph.shape)
    stride = max(2, round(8 / scale))

    def path(lines: Iterable[Floats], colour: Sequence[int], thickness: float) -> str:
        moves = []
        for line in lines:
            points = np.rint((np.concatenate((line[::stride], line[-1:]))[:, ::-1] + 0.5) * scale)
            moves.append("M" + " ".join(map(str, points.astype(int).ravel().tolist())))
        return f'<path stroke="rgb{colour}" stroke-width="{thickness:.1f}" d="{"".join(moves)}"/>'

    layers = dict.fromkeys(LAYERS, "")
    layers["photograph"] = f'<rect width="{width}" height="{height}" fill="black"/>'
    if photograph_jpeg:
        layers["photograph"] = (
            f'<image width="{width}" height="{height}" preserveAspectRatio="none" '
            f'href="data:image/jpeg;base64,{base64.b64encode(photograph_jpeg).decode()}"/>'
        )
    for code, label in enumerate(LABELS):
        segments = np.flatnonzero(graph.segment_labels == code)
        layers[label] = path(map(graph.path, segments.tolist()), LABEL_COLOURS[label], 5)
    for kind, colour in KIND_COLOURS.items():
        nodes = graph.node_coords[graph.node_kinds == KINDS.index(kind)]
        layers["junctions"] += path(nodes[:, None], colour, 13)  # a line of no length is a dot
    for vessel in avr_vessels(graph, ratio):
        pale = tuple((value + 2 * 255) // 3 for value in LABEL_COLOURS[vessel.label])
        layers["avr"] += path([vessel.coords], pale, max(vessel.width_px * scale, 18))
    if disc := graph.disc:
        centre = f'cx="{(disc.col + 0.5) * scale:.1f}" cy="{(disc.row + 0.5) * scale:.1f}"'
        layers["disc"] = "".join(
            f'<circle {centre} r="{radii * disc.radius * scale:.1f}" stroke="rgb{DISC_COLOUR}" '
            f'stroke-width="3" stroke-dasharray="{dashes}"/>'
            for radii, dashes in ((1, "none"), (2, 12), (3, 12))
        )

    shown_alone = ",".join(f"#{name}:target~.{name}" for name in LAYERS)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill="none" '
        'stroke-linecap="round" stroke-linejoin="round">'
        f"<style>:target~g{{display:none}}{shown_alone}{{display:inline}}</style>"
        + "".join(f'<defs id="{name}"/>' for name in LAYERS)
        + "".join(f'<g class="{name}">{content}</g>' for name, content in layers.items())
        + "</svg>"
    ).encode()
