"""What a network looks like. A weights file records it, so old files outlive new defaults."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Design:
    """The shape of a U-Net, and the scale and filter of its input.

    What a file of format 1 does not record takes its default here, so those must not change.
    """

    task: str = "vessels"  # or "landmarks", or "disc"
    field_px: int = 768  # the field of view is resampled to this many pixels across,
    disc_px: float | None = None  # unless the picture is scaled to give the disc this radius
    sigma: float = 10 / 540  # of the background blur, over field_px: 10 px at DRIVE's size
    contrast_sigma: float | None = None  # of the window that evens out contrast; None: the field
    widths: tuple[int, ...] = (16, 32, 64, 96, 128, 160)  # channels at 1/2, 1/4, ... of the input
    path: tuple[int, ...] = (1, 2, 3, 4, 3, 2, 3, 4, 5, 4, 3, 2, 1)  # the levels visited
    output_level: int = 0  # one output for each block of 2**output_level pixels each way
    turns: int = 1  # inference averages over 1, 2 or 4 turns of the picture
    outputs: int = 3  # for vessels: three sigmoids, or the traditional four exclusive classes

    @property
    def stride(self) -> int:
        """The sides of an input are multiples of this."""
        return 1 << len(self.widths)


VESSELS = Design(disc_px=56, contrast_sigma=0.07)
GREY_VESSELS = replace(VESSELS, disc_px=64)  # near-infrared resolves finer vessels
LANDMARKS = Design(
    task="landmarks",
    field_px=256,
    sigma=0.08,
    contrast_sigma=0.16,
    widths=(16, 32, 48, 72, 96, 128),
    path=(1, 2, 3, 4, 5, 4, 3, 4),
    output_level=3,
    outputs=9,
)
DISC = Design(
    task="disc",
    field_px=128,  # the side of a close crop
    disc_px=30,
    sigma=0.25,
    widths=(16, 24, 40, 56, 72),
    path=(1, 2, 3, 4, 3, 2, 1),
    turns=2,
    outputs=1,
)
