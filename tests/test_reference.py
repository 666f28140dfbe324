"""The reference covers the API, and each of its functions documents all of its parameters."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^::: (\S+)(?:\s+options:\s+members: \[(.*)\])?", re.MULTILINE)


def public_objects():
    for path, members in BLOCK.findall((DOCS / "reference.md").read_text(encoding="utf-8")):
        module = import_module(path)
        for name in members.split(", ") if members else module.__all__:
            yield f"{path}.{name}", getattr(module, name)


def public_functions():
    for path, thing in public_objects():
        if inspect.isclass(thing):
            for name, method in inspect.getmembers(thing, inspect.isroutine):
                ours = str(getattr(method, "__module__", "")).startswith("vesselgraph")
                if ours and callable(method) and not name.startswith("_"):
                    yield f"{path}.{name}", method
        elif callable(thing):
            yield path, thing


def documented(thing):
    """The names that head an entry of the docstring's Parameters or Attributes."""
    sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.MULTILINE)
    titled = zip(sections[1::2], sections[2::2], strict=True)
    text = "".join(body for title, body in titled if title.endswith(("Parameters", "Attributes")))
    heads = re.findall(r"^(\S[^:\n]*)", text, re.MULTILINE)
    return {name.strip(" *\\") for head in heads for name in head.split(",")}


def test_every_public_function_documents_its_parameters():
    wrong = {}
    for path, function in public_functions():
        parameters = set(inspect.signature(function).parameters) - {"self"}
        if not function.__doc__ or parameters != documented(function):
            wrong[path] = sorted(parameters ^ documented(function))
    assert not wrong, "\n".join(f"{path}: {names}" for path, names in wrong.items())


@pytest.mark.parametrize("name", ["Disc", "Recipe", "Scene", "VesselMaps"])
def test_the_types_that_users_build_document_their_fields(name):
    built = getattr(import_module("vesselgraph"), name)
    assert set(inspect.signature(built).parameters) <= documented(built)


def test_the_reference_has_every_name_of_the_api_page():
    page = (DOCS / "api.md").read_text(encoding="utf-8").partition("## Command line")[0]
    rows = "\n".join(line for line in page.splitlines() if line.startswith("| `"))
    listed = set(re.findall(r"`(?!vg\.|vesselgraph\.)(?:\w+\.)?(\w+)[`(]", rows))
    assert len(listed) > 50
    assert listed <= {path.rpartition(".")[2] for path, _ in public_objects()}
