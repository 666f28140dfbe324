"""Muon for convolution kernels: momentum, made orthogonal. torch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.1


class Muon(torch.optim.Optimizer):
    """Kernels of one shape are stepped together. Steps are scaled to the size of AdamW's."""

    def __init__(self, kernels: Iterable[Tensor], precision: torch.dtype) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for kernel in kernels:
            by_shape.setdefault(kernel.shape, []).append(kernel)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0.0})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            kernels, rate = group["params"], group["lr"]
            gradients = torch.stack([kernel.grad for kernel in kernels])
            momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            matrices = gradients.lerp_(momentum, _MOMENTUM).flatten(2)
            steps = _orthogonalise(matrices.to(self.precision)).float().view(gradients.shape)
            for kernel, step in zip(kernels, steps, strict=True):
                kernel.mul_(1 - rate * _WEIGHT_DECAY)
                kernel.sub_(step, alpha=rate * 0.2 * max(matrices.shape[1:]) ** 0.5)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near one."""
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
