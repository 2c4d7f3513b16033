"""Users' own lighting formulas: checking each alone, and joining them into one piece of WGSL."""

import re
from collections.abc import Sequence

import wgpu

from ...shading.formula import Lighting
from ..device.gpu import Gpu
from .program import compiled

_PARAMETERS = "n: vec3f, l: vec3f, v: vec3f, albedo: vec3f"
_SIGNATURE = f"fn lighting({_PARAMETERS}) -> vec3f"
# Calls the formula from a compute shader. That stage allows the least, so a formula that compiles there
# compiles in every stage.
_TRIAL = """
@compute @workgroup_size(1)
fn wgpu_lambert_trial() { let result: vec3f = lighting(vec3f(), vec3f(), vec3f(), vec3f()); }
"""
# The compiler frames the lines that it quotes with characters that the viewer's font lacks.
_BOX_TO_ASCII = str.maketrans("│─┌╭╰·", "|-+++.")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARED_NAME = re.compile(r"\b(?:fn|const|override|struct|alias|var\s*<\s*private\s*>)\s*(?<=[\s>])(\w+)")


def joined_formulas(gpu: Gpu, formulas: Sequence[Lighting]) -> str:
    """Return the WGSL that replaces formulas.wgsl, or "" if there are no formulas.

    Its `custom_lighting` function selects a formula by its index in `formulas`.
    """
    if not formulas:
        return ""
    parts, cases = [], []
    for index, formula in enumerate(formulas):
        code = compiled(gpu, formula, lambda: _checked(gpu, formula.wgsl))  # noqa: B023
        # Each formula's own names get a suffix, so that they clash with no others.
        names = "|".join(_DECLARED_NAME.findall(code))
        parts.append(re.sub(rf"(?<![.\w])({names})\b", rf"\1_formula{index}", code))
        cases.append(f"if formula == {index}u {{ return lighting_formula{index}(n, l, v, albedo); }}")
    picker = (
        f"fn custom_lighting(formula: u32, {_PARAMETERS}) -> vec3f {{ {' '.join(cases)} return albedo; }}"
    )
    return "\n".join([*parts, picker])


def has_loop(code: str) -> bool:
    """Return whether joined formulas have a loop, in which case their running time is unknown."""
    return bool(re.search(r"\b(for|while|loop)\b", code))


def _checked(gpu: Gpu, text: str) -> str:
    """Return a formula as whole declarations without comments, or raise with the line of its error."""
    # Neither step adds or removes a line, so the line numbers in the compiler's messages are the user's.
    code = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text.removeprefix("\ufeff"))
    if not re.search(r"\bfn\s", code):
        code = f"{_SIGNATURE} {{ {code} }}"
    if not re.search(r"\bfn\s+lighting\b", code):
        raise ValueError(f"lighting must define {_SIGNATURE}")
    if re.search(r"@\s*(group|vertex|fragment|compute)\b|\bvar\s*<\s*workgroup", code):
        raise ValueError("lighting may declare functions and constants, but no bindings or entry points")
    _compile(gpu, code, "lighting does not compile")
    _compile(gpu, code + _TRIAL, f"lighting must be {_SIGNATURE}, and do only what every shader stage can")
    return code


def _compile(gpu: Gpu, code: str, complaint: str) -> None:
    """Raise ValueError, with `complaint` and the compiler's own message, if `code` does not compile."""
    try:
        gpu.device.create_shader_module(code=code)
    except wgpu.GPUValidationError as error:
        raise ValueError(f"{complaint}: {error.message.strip().translate(_BOX_TO_ASCII)}") from None
