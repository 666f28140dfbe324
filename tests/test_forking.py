import os
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, skimage.data, torch, vesselgraph as vg

torch.set_num_threads(2)

def vessel_pixels(_):
    return int((vg.predict_maps(skimage.data.retina()[::4, ::4]).vessels > 0.5).sum())

in_parent = vessel_pixels(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert abs(pool.map_async(vessel_pixels, [0]).get(120)[0] - in_parent) < 20
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_pool_works_after_a_network_has_run_in_its_parent():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
