"""The one way that numba kernels are declared."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
from numba.core import event


def kernel[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile on first call, keep the machine code on disk, and release the GIL while running."""
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, compiler(cache=True))
    except RuntimeError:  # no folder can be written, as in a locked-down container
        _Announcer.when = "in every process, since NUMBA_CACHE_DIR names no writable folder"
        return cast(Function, compiler())


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that creates and returns no array, and so need count no references.

    That takes a private option of numba. It is for kernels that hand arrays to others once a
    pixel, where the counting would cost as much as the work.
    """
    return kernel(function, _nrt=False)


def also_in_kernels[Function: Callable[..., Any]](function: Function) -> Function:
    """A plain function that kernels may call too."""
    return cast(Function, numba.extending.register_jitable(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause, the first time that one of our kernels is not found on disk."""

    announced = False
    when = "once after install"

    def on_start(self, started: event.Event) -> None:
        # Other libraries' compilations come here too, and theirs may have no module.
        module = str(getattr(started.data.get("dispatcher"), "__module__", None))
        if not self.announced and module.startswith("vesselgraph."):
            self.announced = True
            print(f"vesselgraph: compiling, {self.when} (up to 30 s)", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
