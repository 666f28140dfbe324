"""Biomarkers that users add."""

import pickle

import numpy as np
import pytest
from retinas import retina, spokes

from vesselgraph import VesselGraphError
from vesselgraph.biomarkers import (
    Unmeasurable,
    biomarker,
    custom_biomarkers,
    data_dictionary,
    measure,
    set_custom_biomarkers,
)


@pytest.fixture(autouse=True)
def forget_custom_biomarkers():
    yield
    set_custom_biomarkers([])


def longest(graph):
    """The length of the
    longest segment."""
    return graph.segments["length_px"].max()


def test_a_custom_biomarker_follows_the_built_in_ones_in_every_unit():
    graph = retina(*spokes(), um_per_px=15)
    before = list(measure(graph))
    assert biomarker("px", group="mine")(longest) is longest
    m = measure(graph)
    assert list(m) == [*before, "longest_px", "longest_um", "longest_dd"]
    assert (m["longest_px"], m["longest_um"]) == (longest(graph), 15 * longest(graph))
    column = data_dictionary()[-1]
    assert (column.group, column.definition) == ("mine", "The length of the longest segment.")
    assert "longest_px" not in measure(graph, region="zone_b")


def test_what_has_no_value_is_nan_with_a_reason():
    @biomarker("count")
    def refused(graph):
        raise Unmeasurable("no lesions are marked")

    biomarker("ratio", name="endless")(lambda graph: np.inf)
    m = measure(retina(*spokes()), names=["refused", "endless"])
    assert np.isnan(list(m.values())).all()
    assert m.reasons == {"refused": "no lesions are marked", "endless": "its function gave inf"}
    poor = retina(*spokes(), quality={"sharpness": 0.01})
    assert "too poor" in measure(poor, names=["endless"]).reasons["endless"]


@pytest.mark.parametrize("value", [None, "3", np.ones(2)])
def test_a_result_that_is_no_number_is_refused(value):
    biomarker("ratio", name="odd")(lambda graph: value)
    with pytest.raises(VesselGraphError, match="one number"):
        measure(retina(*spokes()), names=["odd"])


def test_defining_again_replaces_but_another_module_cannot():
    cell = "@biomarker('count')\ndef answer(graph): return {}"
    for value in (1, 2):
        exec(cell.format(value), {"__name__": "__main__", "biomarker": biomarker})
    set_custom_biomarkers(custom_biomarkers())
    exec(cell.format(3), {"__name__": "__main__", "biomarker": biomarker})
    with pytest.raises(VesselGraphError, match="already"):
        exec(cell.format(4), {"__name__": "other", "biomarker": biomarker})
    assert measure(retina(*spokes()), names=["answer"])["answer"] == 3


@pytest.mark.parametrize(
    ("unit", "name", "cause"),
    [
        ("ratio", "avr", "already"),
        ("px", "width_vein", "already"),
        ("mm", "depth", "unit"),
        (longest, None, "unit"),
        ("ratio", None, "name="),
    ],
)
def test_bad_declarations_are_refused(unit, name, cause):
    with pytest.raises(VesselGraphError, match=cause):
        biomarker(unit, name=name)(lambda graph: 1)
    assert custom_biomarkers() == []


def test_entries_can_be_sent_to_another_process():
    biomarker("px")(longest)
    sent = pickle.dumps(custom_biomarkers())
    set_custom_biomarkers([])
    graph = retina(*spokes())
    assert "longest_px" not in measure(graph)
    set_custom_biomarkers(pickle.loads(sent))
    assert measure(graph)["longest_px"] == longest(graph)
