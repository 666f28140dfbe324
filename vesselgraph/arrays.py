"""Names for the array types that the package passes around."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
MapSource = Array | str | os.PathLike[str]  # a mask or probability map, or its file
