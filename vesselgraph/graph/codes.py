"""The integer codes of node kinds and segment labels. Saved graphs hold them: never renumber."""

KINDS = ("endpoint", "bifurcation", "crossing", "root", "border")
ENDPOINT, BIFURCATION, CROSSING, ROOT, BORDER = range(5)

LABELS = ("unknown", "artery", "vein")
UNKNOWN, ARTERY, VEIN = range(3)
