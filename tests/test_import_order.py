"""Imports run one way, as docs/architecture.md says, counting those in functions and under TYPE_CHECKING."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ORDER = {
    "wgpu_lambert": (
        "__main__ cli viewer dataset renderer _gpu loading output unity scene camera snapshot primitives "
        "parts geometry animation shading color _util errors"
    ),
    "wgpu_lambert._gpu": (
        "visibility job engine baking solids choice gathering compute hardware resident deforming ambient "
        "textures shadows cameras picture drop_watch shaders device"
    ),
}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "wgpu_lambert").rglob("*.py")
    if "wgsl" not in path.relative_to(ROOT).parts
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in FILES.items()}


def imports_of(module):
    package = ".".join(FILES[module].relative_to(ROOT).parent.parts)
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            found |= {name if (name := f"{base}.{alias.name}") in FILES else base for alias in node.names}
    return found & FILES.keys()


IMPORTS = {module: imports_of(module) for module in FILES}


@pytest.mark.parametrize("package", ORDER)
def test_a_layer_imports_only_the_layers_after_it(package):
    layers = ORDER[package].split()
    layer_of = {
        module: module.removeprefix(f"{package}.").split(".")[0]
        for module in FILES
        if module.startswith(f"{package}.")
    }
    upward = [
        f"{module} imports {other}"
        for module, layer in layer_of.items()
        for other in IMPORTS[module]
        if other == package or (other in layer_of and layer_of[other] not in layers[layers.index(layer) :])
    ]

    assert set(layer_of.values()) == set(layers)
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())  # This raises on a circle, and names it.

    assert order.index("wgpu_lambert.scene.scene") < order.index("wgpu_lambert.renderer")


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )

    assert [name for name, count in names.items() if count > 1] == []
