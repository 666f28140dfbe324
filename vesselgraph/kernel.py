"""The one way that numba kernels are declared."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and release the GIL while running."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that creates and returns no array. It counts no references, which in a call per
    pixel would cost as much as the work."""
    return cast(Function, numba.njit(_nrt=False, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause, the first time that one of our kernels is not found on disk."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        # Other libraries' compilations come here too, and theirs may have no module.
        module = str(getattr(started.data.get("dispatcher"), "__module__", None))
        if not self.announced and module.startswith("vesselgraph."):
            self.announced = True
            print("vesselgraph: compiling, once after install (up to 30 s)", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
