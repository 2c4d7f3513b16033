"""Branches that constants rule out are emptied, and no others."""

import pytest

from wgpu_lambert._gpu.shaders.pruning import constants_in, pruned

CONSTANTS = constants_in("const ON = true;\nconst OFF = false;\nconst COUNT = 3u;\nconst FEW = COUNT < 2u;\n")


def branch(condition, body="        a();\n", other="        b();\n"):
    return f"fn f() {{\n    if {condition} {{\n{body}    }} else {{\n{other}    }}\n    c();\n}}\n"


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("ON", "a"),
        ("!ON", "b"),
        ("FEW", "b"),
        ("COUNT != 3u || (ON && !OFF)", "a"),
        ("x > 0.0 && OFF", "b"),
        ("(x || y) && COUNT == 1u && z", "b"),
        ("ON && x", "ab"),
        ("OFF || x", "ab"),
        ("!(x && OFF && y)", "ab"),
        ("(x && OFF && y) || z", "ab"),
        ("UNKNOWN", "ab"),
    ],
)
def test_only_what_can_never_run_is_left_out(condition, kept):
    code = pruned(branch(condition), CONSTANTS)

    assert "".join(name for name in "abc" if f" {name}();" in code) == f"{kept}c"
    assert code.count("{") == code.count("}")


def test_a_branch_within_another_is_emptied():
    inner = "        if OFF {\n            d();\n        }\n"

    assert pruned(branch("x", inner, inner), CONSTANTS) == branch("x", *["        if OFF {\n        }\n"] * 2)
