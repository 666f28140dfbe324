import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("graph_api", "The longest tree"),
        ("score_segmentation", "with inference"),
        ("biomarker_study", "not a retina"),
    ],
)
def test_the_worked_examples_run(name, printed, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert printed in capsys.readouterr().out
