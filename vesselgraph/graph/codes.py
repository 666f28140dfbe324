"""The integer codes of node kinds and segment labels. Saved graphs hold them: never renumber."""

from typing import Literal, get_args

KINDS = ("endpoint", "bifurcation", "crossing", "root", "border")
ENDPOINT, BIFURCATION, CROSSING, ROOT, BORDER = range(5)

Label = Literal["unknown", "artery", "vein"]
LABELS: tuple[str, ...] = get_args(Label)
UNKNOWN, ARTERY, VEIN = range(3)
