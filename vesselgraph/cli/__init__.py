"""The command line."""

import sys
from typing import Annotated

import typer

from vesselgraph.cli.analyze import analyze
from vesselgraph.cli.demo import demo
from vesselgraph.cli.evaluate import evaluate
from vesselgraph.cli.review import review
from vesselgraph.cli.train import train
from vesselgraph.errors import VesselGraphError
from vesselgraph.version import __version__

BAD_INPUT = 2

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, analyze, review, evaluate, train):
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Turn retinal images into typed vessel graphs, and measure them."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    try:
        app(prog_name="vesselgraph")
    except (VesselGraphError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
