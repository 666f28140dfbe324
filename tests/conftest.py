import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of labelled sets, `<set>/<split>/images`, that VESSELGRAPH_DATA names."""
    folder = os.environ.get("VESSELGRAPH_DATA")
    if not folder:
        pytest.skip("set VESSELGRAPH_DATA to run the tests on real images")
    return Path(folder)
