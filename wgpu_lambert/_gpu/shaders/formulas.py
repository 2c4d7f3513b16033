"""Users' own lighting formulas: checking each alone, and joining them into one piece of WGSL."""

import re
from collections.abc import Sequence

import wgpu

from ...shading.material import Lighting
from ..device.gpu import Gpu
from .program import compiled

_PARAMETERS = "n: vec3f, l: vec3f, v: vec3f, albedo: vec3f"
_SIGNATURE = f"fn lighting({_PARAMETERS}) -> vec3f"
# A compute shader may do least, so what compiles there compiles in every stage.
_TRIAL = """
@compute @workgroup_size(1)
fn wgpu_lambert_trial() { let result: vec3f = lighting(vec3f(), vec3f(), vec3f(), vec3f()); }
"""
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARED = re.compile(r"\b(?:fn|const|override|struct|alias|var\s*<\s*private\s*>)\s*(?<=[\s>])(\w+)")


def joined_formulas(gpu: Gpu, formulas: Sequence[Lighting]) -> str:
    """Return what stands for formulas.wgsl, in which formula i is number i. Empty if there are none."""
    if not formulas:
        return ""
    parts, cases = [], []
    for index, formula in enumerate(formulas):
        code = compiled(gpu, formula, lambda: _checked(gpu, formula.wgsl))  # noqa: B023
        # Each formula's own names get a suffix, so that they clash with no others.
        names = "|".join(_DECLARED.findall(code))
        parts.append(re.sub(rf"(?<![.\w])({names})\b", rf"\1_formula{index}", code))
        cases.append(f"if formula == {index}u {{ return lighting_formula{index}(n, l, v, albedo); }}")
    picker = (
        f"fn custom_lighting(formula: u32, {_PARAMETERS}) -> vec3f {{ {' '.join(cases)} return albedo; }}"
    )
    return "\n".join([*parts, picker])


def has_loop(code: str) -> bool:
    """Return whether joined formulas have a loop, so that nobody can say how long they run."""
    return bool(re.search(r"\b(for|while|loop)\b", code))


def _checked(gpu: Gpu, text: str) -> str:
    """Return a formula as whole declarations without comments, or raise with the line of its error."""
    code = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text.removeprefix("\ufeff"))
    if not re.search(r"\bfn\s", code):
        code = f"{_SIGNATURE} {{ {code} }}"
    if not re.search(r"\bfn\s+lighting\b", code):
        raise ValueError(f"lighting must define {_SIGNATURE}")
    if re.search(r"@\s*(group|vertex|fragment|compute)\b|\bvar\s*<\s*workgroup", code):
        raise ValueError("lighting may declare functions and constants, but no bindings or entry points")
    try:
        gpu.device.create_shader_module(code=code + _TRIAL)
    except wgpu.GPUValidationError as error:
        raise ValueError(_explained(error.message, text)) from None
    return code


def _explained(message: str, text: str) -> str:
    lines = text.splitlines()
    numbers = [int(each) for each in re.findall(r"^\s*(\d+) │", message, re.MULTILINE)]
    reasons = re.findall(r"(?:parsing error:|^\s*=) (.+)", message, re.MULTILINE)
    reason = (
        "; ".join(dict.fromkeys(each.strip() for each in reasons)) or message.strip().splitlines()[-1].strip()
    )
    # The innermost label is the last that underlines part of a line.
    marked = re.findall(r"^\s*(\d+) │.*\n\s*│[ │]*\^", message, re.MULTILINE)
    own = [int(each) for each in marked if int(each) <= len(lines)] or [
        each for each in numbers if each <= len(lines)
    ]
    if not own:
        return f"lighting must be {_SIGNATURE}, and do only what every shader stage can: {reason}"
    number = own[-1] if marked else own[0]
    return f"lighting does not compile, at line {number}: {reason}\n    {lines[number - 1].strip()}"
