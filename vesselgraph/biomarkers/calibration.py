"""What was learnt from repeated photographs. `benchmarks.fitting.repeats` writes the file."""

import json
from functools import cache
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_suffix(".json")


@cache
def calibration() -> dict[str, Any]:
    fitted: dict[str, Any] = json.loads(PATH.read_text("utf-8"))
    return fitted
