import hashlib
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
RELEASED_GRAPH_API = Path(__file__).with_name("saved") / "graph_api"


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("graph_api", "and corrected"),
        (RELEASED_GRAPH_API, "The longest tree"),
        ("score_segmentation", "with inference"),
        ("biomarker_study", "not a retina"),
    ],
)
def test_the_worked_examples_run(name, printed, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert printed in capsys.readouterr().out


def test_the_released_examples_are_unchanged():
    """They are programs of release 0.1.0. Before changing one, keep a copy that a test runs."""
    released = {
        "biomarker_study": "6d86c2dbca70",
        RELEASED_GRAPH_API: "7cb7d2f5e6b1",
        "score_segmentation": "d011f327981d",
    }
    for name, digest in released.items():
        source = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
        assert hashlib.sha256(source.encode()).hexdigest().startswith(digest)
