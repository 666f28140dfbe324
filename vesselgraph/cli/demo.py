"""`vesselgraph demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from vesselgraph import layout
from vesselgraph.cli.analyze import analyze


def demo(out: Annotated[Path, Option(help="Folder for the results.")] = Path("demo")) -> None:
    """Analyse the public-domain photograph that scikit-image ships. Works offline."""
    import csv

    import skimage.data

    analyze([Path(skimage.data.data_dir, "retina.jpg")], out)
    with (out / layout.CSV).open(encoding="utf-8", newline="") as file:
        row = next(csv.DictReader(file))
    print(f"Overlay: {out / layout.outputs('retina')['overlay']}")
    for name in ("avr", "avr_arcades", "tortuosity", "bifurcations", "crossings"):
        if row[name]:
            print(f"{name} = {float(row[name]):.3g}")
