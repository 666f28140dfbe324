"""What a network looks like. A weights file records it, so old files outlive new defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Design:
    """The shape of a U-Net, and the scale and filter of its input."""

    task: str = "vessels"  # or "landmarks"
    field_px: int = 768  # the field of view is resampled to this many pixels across
    margin_px: int = 0  # and this much of the surround is kept on each side
    sigma: float = 10 / 540  # of the background blur, over the field: 10 px at DRIVE's size
    widths: tuple[int, ...] = (16, 32, 64, 96, 128, 160)  # channels at 1/2, 1/4, ... of field_px
    path: tuple[int, ...] = (1, 2, 3, 4, 3, 2, 3, 4, 5, 4, 3, 2, 1)  # the levels visited
    turns: int = 2  # inference averages over 1, 2 or 4 turns of the picture
    outputs: int = 3  # three sigmoids, or the traditional four exclusive classes

    @property
    def stride(self) -> int:
        """The sides of an input are multiples of this."""
        return 1 << len(self.widths)


LANDMARKS = Design(
    task="landmarks",
    field_px=320,
    margin_px=32,
    sigma=0.12,
    widths=(16, 24, 40, 56, 72, 80),
    path=(1, 2, 3, 4, 5, 4, 3, 2, 1),
    turns=4,
)
