"""A read-only install with no writable home, as in a container."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import vesselgraph

PROGRAM = """
import numpy as np, vesselgraph as vg
mask = np.zeros((20, 60), bool)
mask[8:13, 5:55] = True
print(vg.from_masks(vessels=mask).n_segments, vg.__file__)
"""


def test_masks_are_traced_where_no_kernel_can_be_cached(tmp_path):
    package = tmp_path / "vesselgraph"
    left_out = shutil.ignore_patterns("__pycache__", "bundled")
    shutil.copytree(Path(vesselgraph.__file__).parent, package, ignore=left_out)
    # A file in the place of each cache folder stops root too, which permissions would not.
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment |= {"NUMBA_CACHE_DIR": "", "NUMBA_OPT": "0", "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == f"1 {package / '__init__.py'}", done.stderr
    assert "NUMBA_CACHE_DIR" in done.stderr
