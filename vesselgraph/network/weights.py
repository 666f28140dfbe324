"""Weights files: safetensors, with the format's version and the network's design in the header."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vesselgraph.atomic import atomic_path
from vesselgraph.errors import VesselGraphError
from vesselgraph.network.design import Design

if TYPE_CHECKING:
    from vesselgraph.network.unet import UNet

VERSION = 2
BUNDLED = ("colour", "grey", "multiseg", "landmarks", "disc")
WeightsSource = str | os.PathLike[str]


def weights_path(weights: WeightsSource) -> Path:
    """The file that a name in `BUNDLED` or a path stands for."""
    if weights in BUNDLED:
        return Path(__file__).parent / "bundled" / f"{weights}.safetensors"
    if not Path(weights).is_file():
        raise VesselGraphError(f"there is no weights file {weights}")
    return Path(weights)


def weights_hash(weights: WeightsSource) -> str:
    """The first 16 hex digits of the file's SHA-256. Does not import torch."""
    path = weights_path(weights).resolve()
    status = path.stat()
    return _hash(path, (status.st_ino, status.st_mtime_ns, status.st_size))


def save_network(network: UNet, path: Path, training: dict[str, Any]) -> None:
    """Write a network, its kernels in half precision, with a record of its `training`."""
    from safetensors.torch import save

    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    header = {"version": VERSION, "design": asdict(network.design), "training": training}
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, {"vesselgraph": json.dumps(header)}))


def training_record(weights: WeightsSource) -> dict[str, Any]:
    """How a weights file was trained, as its header says."""
    record: dict[str, Any] = _header(weights_path(weights))["training"]
    return record


def load_network(weights: WeightsSource, task: str = "vessels") -> UNet:
    """Read a network that `save_network` wrote, in this release or an earlier one."""
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from vesselgraph.network.unet import UNet

    path = weights_path(weights)
    try:
        header = _header(path)
        if header["version"] > VERSION:
            raise ValueError("a newer release wrote it; upgrade vesselgraph")
        header["design"].pop("margin_px", None)  # format 1 has it, always as 0 for vessels
        design = Design(**header["design"])
        design = replace(design, widths=tuple(design.widths), path=tuple(design.path))
        if design.task != task:
            raise ValueError(f"it finds {design.task}, not {task}")
        with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
            network = UNet(design)
        network.load_state_dict(load_file(path))
    except (KeyError, TypeError, SafetensorError) as error:
        raise VesselGraphError(f"{path} is not a weights file from `vesselgraph train`") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise VesselGraphError(f"cannot use the weights {path}: {error}") from error
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise VesselGraphError(f"cannot use the weights {path}: they hold NaN or infinity")
    return network


def _header(path: Path) -> Any:
    from safetensors import safe_open

    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["vesselgraph"])


@lru_cache(maxsize=32)
def _hash(path: Path, _stamp: tuple[int, ...]) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
