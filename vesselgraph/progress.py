"""The progress bar of long runs."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")

_SPEED_WINDOW_S = 300  # long enough that a few slow images do not swing the time left


def track(
    items: Iterable[Item], doing: str, total: int, done: int = 0, *, show: bool = True
) -> Iterator[Item]:
    """Yield the items, and count them on standard error from `done` up to `total`."""
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, quiet=not show),
        speed_estimate_period=_SPEED_WINDOW_S,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not show,
    ) as bar:
        task = bar.add_task(doing, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task)
