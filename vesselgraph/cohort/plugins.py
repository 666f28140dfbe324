"""Users' own biomarkers: loading them, sending them to workers, and noticing that they changed."""

import hashlib
import inspect
import sys
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from vesselgraph.biomarkers import custom_biomarkers
from vesselgraph.errors import VesselGraphError


def import_file(path: Path) -> None:
    """Import a Python file, which registers its biomarkers. It may import its neighbours."""
    sys.path.append(str(path.absolute().parent))
    try:
        if not path.samefile(import_module(path.stem).__file__ or ""):
            raise VesselGraphError("another module has this name")
    except Exception as error:  # it is the user's code
        raise VesselGraphError(f"cannot import {path}: {error!r}") from error


def pack() -> bytes:
    """The registered biomarkers with their code, so that workers need no copy of their module."""
    names = {entry.function.__module__ for entry in custom_biomarkers()}
    with ExitStack() as stack:
        for name in (names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(custom_biomarkers()))
        except Exception as error:
            raise VesselGraphError(f"your biomarkers cannot be sent to workers: {error}") from error


def fingerprints() -> dict[str, str]:
    """For the name and unit of each registered biomarker, a hash of its code."""
    entries: list[Any] = custom_biomarkers()
    return {f"{each.name} ({each.unit})": _hash(each.function.function) for each in entries}


def _hash(function: Any) -> str:
    """Of the function's source, where Python has it, and of the constants that it names."""
    facts: list[object] = []
    with suppress(OSError, TypeError):
        used = inspect.getclosurevars(function)
        named = sorted({**used.globals, **used.nonlocals}.items())
        facts += [item for item in named if isinstance(item[1], int | float | str)]
        facts.append(inspect.getsource(function))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
