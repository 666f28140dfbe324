"""The U-Net."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vesselgraph.network.design import Design


class UNet(nn.Module):
    """A residual U-Net that goes down and up its levels as `design.path` says.

    No convolution runs at full resolution: the stem has a stride of two, and the head predicts
    each block of 2×2 pixels. Most parameters sit at the coarse levels, where they are cheap and
    see whole vessels. Coming back to a level adds what was last computed there.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        widths, finest, final = design.widths, design.widths[0], design.widths[design.output_level]
        self.steps = list(pairwise((0, *design.path, design.output_level)))
        self.stem = nn.Sequential(
            _Conv(3, finest, 4, stride=2), nn.ReLU(True), _Conv(finest, finest, 3), nn.ReLU(True)
        )
        self.moves = nn.ModuleList(
            _Conv(widths[old], widths[new], 3, stride=2)
            if new > old
            else _Conv(widths[old], widths[new], 1)
            for old, new in self.steps
        )
        self.blocks = nn.ModuleList(_Residual(widths[level]) for level in design.path)
        last = nn.Conv2d(final, 4 * design.outputs, 3, padding=1)
        self.head = nn.Sequential(_Conv(final, final, 3), nn.ReLU(True), last, nn.PixelShuffle(2))

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.stem(inputs.contiguous(memory_format=torch.channels_last))
        latest = {0: features}
        for (old, new), move, block in zip(
            self.steps, self.moves, (*self.blocks, self.head), strict=True
        ):
            features = move(features)
            if new < old:
                features = F.interpolate(features, scale_factor=2.0)
            if new in latest:
                features += latest[new]
            latest[new] = features = block(features.relu_())
        logits: Tensor = features
        return logits

    def freeze(self) -> UNet:
        """Fold batch normalisation into the convolutions, for inference only."""
        for module in list(self.eval().modules()):
            if isinstance(module, _Conv):
                module[0], module[1] = fuse_conv_bn_eval(*module), nn.Identity()
        return self.channels_last()

    def channels_last(self) -> UNet:
        """Put the kernels in the memory layout that convolves fastest."""
        self.to(memory_format=torch.channels_last)
        return self


def probabilities(logits: Tensor) -> Tensor:
    """Sigmoids; or three maps from the four classes background, artery, vein and other."""
    if logits.shape[1] != 4:
        return logits.sigmoid()
    background, artery, vein, _ = logits.softmax(1).unbind(1)
    return torch.stack([artery, vein, 1 - background], 1)


class _Conv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int, *, stride: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False),
            nn.BatchNorm2d(outputs, momentum=0.03),
        )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Conv(width, width, 3), _Conv(width, width, 3)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)  # start near the identity

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = self.second(self.first(features).relu_()).add_(features).relu_()
        return result
