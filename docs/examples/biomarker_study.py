"""A small study: a manifest in, one table out, with failures kept in view."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image

import vesselgraph as vg

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)

    # Stand-ins for a study's files: two copies of one eye, and a picture that went wrong.
    photograph = skimage.data.retina()
    Image.fromarray(photograph).save(folder / "001_first.png")
    Image.fromarray(photograph).save(folder / "001_second.jpg", quality=80)
    Image.fromarray(np.zeros_like(photograph)).save(folder / "002_first.png")
    manifest = {
        "image": ["001_first.png", "001_second.jpg", "002_first.png"],
        "participant": ["001", "001", "002"],
        "um_per_px": 9.0,
    }
    pd.DataFrame(manifest).to_csv(folder / "study.csv", index=False)

    table = vg.analyze_cohort(folder / "study.csv", folder / "results", progress=False)

print(table[["participant", "status"]])
graded = table.query("status == 'ok' and gradable == 1")
biomarkers = ["avr_arcades", "crae_arcades_um", "tortuosity_artery", "length_density_per_um"]
print(graded.groupby("participant")[biomarkers].agg(["mean", "std"]).T)
