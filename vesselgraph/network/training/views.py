"""Random views of an example: turned, mirrored, zoomed, stretched and bent."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from vesselgraph.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class View:
    """A square of `side` pixels. A step from its middle is `matrix` @ step from `centre`."""

    side: int
    centre: Floats  # row and column in the example
    matrix: Floats

    @classmethod
    def random(
        cls, random: Generator, side: int, centre: Floats, scale: float, stretch: float
    ) -> View:
        """A view whose pixels each span about `scale` pixels of the example."""
        # Half are near one of the eight poses in which a photograph is run.
        turn = random.uniform(-math.pi, math.pi)
        if random.random() < 0.5:
            turn = turn / 15 + random.integers(4) * math.pi / 2
        cos, sin = math.cos(turn), math.sin(turn)
        squeeze = 1 + random.uniform(-stretch, stretch)  # keeps areas
        sides = scale * squeeze, scale / squeeze * random.choice((-1, 1))
        return cls(side, centre, np.array([[cos, -sin], [sin, cos]]) * sides)

    def take(self, planes: list[Array], bend: Array | None = None) -> list[Array]:
        """Images of up to four channels in this view. `bend` shifts each pixel's column and row."""
        origin = self.centre - self.matrix.sum(axis=1) * (self.side - 1) / 2
        steps = np.arange(self.side, dtype=np.float32)
        rows, cols = (
            down * steps[:, None] + (across * steps + start)
            for down, across, start in np.column_stack((self.matrix, origin)).astype(np.float32)
        )
        places = cv2.merge([cols, rows])
        if bend is not None:
            places += bend
        return [cv2.remap(plane, places, None, cv2.INTER_LINEAR) for plane in planes]

    def place(self, point: Floats) -> Floats:
        """Where a point of the example lies in this view."""
        return np.linalg.solve(self.matrix, point - self.centre) + (self.side - 1) / 2


def smooth_noise(random: Generator, side: int, cells: int, channels: int = 1) -> Array:
    """Normal noise over a square, which changes `cells` times across it."""
    coarse = random.standard_normal((cells, cells, channels), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
