"""`vesselgraph train`."""

from pathlib import Path
from typing import Annotated

import typer

from vesselgraph.imaging.labels import Scheme
from vesselgraph.network.recipe import Loss, Recipe


def train(
    data: Annotated[list[Path], typer.Argument(help="Folders that hold images/ and av/.")],
    out: Annotated[Path, typer.Option(help="The weights file to write.")],
    start: Annotated[
        str, typer.Option(help="Weights to fine-tune: colour, grey, multiseg, a file; or scratch.")
    ] = "colour",
    steps: Annotated[int, typer.Option(help="Batches to learn from.")] = Recipe.steps,
    batch: Annotated[int, typer.Option(help="Crops in a batch.")] = Recipe.batch,
    crop_px: Annotated[int, typer.Option(help="A crop's side; the disc is 112.")] = Recipe.crop_px,
    learning_rate: Annotated[float, typer.Option(help="Its peak.")] = Recipe.learning_rate,
    loss: Annotated[Loss, typer.Option(help="See docs/training.md.")] = Recipe.loss,
    grey_share: Annotated[
        float, typer.Option(help="Share of crops made grey.")
    ] = Recipe.grey_share,
    harsh_share: Annotated[
        float, typer.Option(help="Share of crops strongly augmented.")
    ] = Recipe.harsh_share,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = Recipe.seed,
    scheme: Annotated[Scheme, typer.Option(help="What the label values mean.")] = "auto",
    device: Annotated[str | None, typer.Option(help="cpu or cuda; a GPU if there is one.")] = None,
    compiled: Annotated[bool, typer.Option("--compile", help="Faster on long GPU runs.")] = False,
) -> None:
    """Train the vessel network on your own labels. Run the same command again to resume."""
    from vesselgraph.network.training import run

    recipe = Recipe(steps, batch, crop_px, learning_rate, loss, grey_share, harsh_share, seed)
    run.train(
        data,
        out,
        start=None if start == "scratch" else start,
        recipe=recipe,
        scheme=scheme,
        device=device,
        compiled=compiled,
    )
    print(f"wrote {out}")
