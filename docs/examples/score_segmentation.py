"""Score your own segmentation, and see whether reasoning on the graph improves it."""

import pandas as pd
import skimage.data

import vesselgraph as vg

image = skimage.data.retina()

# Stand-ins. Use `vg.read_labels("labels.png")` and your own network's probabilities.
labels = vg.analyze(image).to_masks()
maps = vg.predict_maps(image, weights="multiseg")

# `repair=False` scores the masks as they are, with no gap bridged.
reference = vg.from_masks(artery=labels.artery, vein=labels.vein, repair=False)
yours = {"artery": maps.artery, "vein": maps.vein, "vessels": maps.vessels}
scores = {
    "as given": vg.compare(vg.from_masks(**yours, repair=False), reference),
    "with inference": vg.compare(vg.from_masks(**yours, infer=True), reference),
}
names = ["av_accuracy_detected", "av_coverage", "cldice", "apls", "junction_f1"]
print(pd.DataFrame({key: dict(values) for key, values in scores.items()}).loc[names].round(3))
