"""The definitions are documented, and do not move while their version stands."""

import json
from pathlib import Path

import numpy as np
from pytest import approx

from benchmarks import dictionary
from vesselgraph.biomarkers import DEFINITIONS_VERSION, measure
from vesselgraph.graph.files import load

FOLDER = Path(__file__).parent / "definitions"


def test_the_docs_list_the_registry():
    assert dictionary.PAGE.read_text("utf-8") == dictionary.current_page()


def test_a_saved_graph_measures_as_this_version_of_the_definitions_did():
    """If a change is meant, raise DEFINITIONS_VERSION and add the new values as its file."""
    pinned = json.loads((FOLDER / f"{DEFINITIONS_VERSION}.json").read_text())
    measured = measure(load(FOLDER / "retina.vgz"), names=pinned)
    assert np.isfinite(list(pinned.values())).all()
    assert dict(measured) == approx(pinned, rel=1e-3)
