"""Checks that no modules of the package import each other in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[3] / "apps/python/troupe"


def imports_in(folder):
    """Maps each module of the package in `folder` to the modules of that package that it imports.

    Imports inside functions and under TYPE_CHECKING count too.
    """
    files = {
        ".".join(file.relative_to(folder.parent).with_suffix("").parts): file
        for file in [*folder.rglob("*.py"), *folder.rglob("*.pyi")]
    }
    graph = {name.removesuffix(".__init__"): set() for name in files}
    for name, file in files.items():
        imported = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                # In `from a import b`, b is either a module or a name that a defines.
                targets = (f"{base}.{alias.name}" for alias in node.names)
                imported.update(target if target in graph else base for target in targets)
        graph[name.removesuffix(".__init__")] |= imported & graph.keys()
    return graph


def test_the_packages_imports_form_no_circle():
    graph = imports_in(PACKAGE)
    assert "troupe.fluid.program" in graph["troupe.fluid.lowering"]
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "back",
    [
        "def late():\n    from . import a",
        "if TYPE_CHECKING:\n    from .a import Name",
        "import sample.a",
        "from . import Name",
    ],
)
def test_a_circle_is_found_wherever_its_import_stands(tmp_path, back):
    folder = tmp_path / "sample"
    folder.mkdir()
    (folder / "__init__.py").write_text("from .a import Name")
    (folder / "a.py").write_text("from . import b")
    (folder / "b.py").write_text(back)
    with pytest.raises(CycleError):
        TopologicalSorter(imports_in(folder)).prepare()
