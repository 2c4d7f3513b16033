"""Users' own formulas: checking each alone, and joining them into one piece of WGSL."""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import wgpu

from ...shading.formula import ColorParam, Formula, Surface
from ..device.gpu import Gpu
from .program import compiled
from .source import program_source

# The compiler frames the lines that it quotes with characters that the viewer's font lacks.
_BOX_TO_ASCII = str.maketrans("│─┌╭╰·", "|-+++.")
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARED_NAME = re.compile(r"\b(?:fn|const|override|struct|alias|var\s*<\s*private\s*>)\s*(?<=[\s>])(\w+)")
_SWIZZLES = {"f32": "x", "vec2f": "xy", "vec3f": "xyz", "vec4f": "xyzw"}
_INPUTS_FILE = "shading/formula_inputs.wgsl"


class _Kind(NamedTuple):
    """A function that users may write. A bare body goes between `opening` and `closing`."""

    name: str
    parameters: dict[str, str]
    result: str
    fallback: str  # what it gives for a material that has none
    opening: str = ""
    closing: str = ""

    @property
    def declared(self) -> str:
        return ", ".join(f"{name}: {of_type}" for name, of_type in self.parameters.items())

    @property
    def signature(self) -> str:
        return f"fn {self.name}({self.declared}) -> {self.result}"


_LIGHTING = _Kind("lighting", dict.fromkeys(("n", "l", "v", "albedo"), "vec3f"), "vec3f", "albedo")
_SURFACE = _Kind(
    "surface",
    {"in": "SurfaceInput", "given": "SurfaceOutput"},
    "SurfaceOutput",
    "given",
    "var out = given;",
    "return out;",
)


class FormulaCode(NamedTuple):
    """All of a formula that is compiled: its text, and the name and type of each param and texture."""

    is_surface: bool
    wgsl: str
    params: tuple[tuple[str, str], ...]
    textures: tuple[str, ...]

    @classmethod
    def of(cls, formula: Formula) -> FormulaCode:
        params = tuple((name, _type_of(value)) for name, value in formula.params.items())
        return cls(isinstance(formula, Surface), formula.wgsl, params, tuple(formula.textures))

    @property
    def kind(self) -> _Kind:
        return _SURFACE if self.is_surface else _LIGHTING


class JoinedFormulas(NamedTuple):
    """The `wgsl` that replaces formulas.wgsl. If it `has_loop`, its running time is unknown."""

    wgsl: str
    has_surfaces: bool
    has_loop: bool


NO_FORMULAS = JoinedFormulas("", False, False)


def joined_formulas(gpu: Gpu, formulas: Iterable[Formula]) -> tuple[JoinedFormulas, dict[Formula, int]]:
    """Return formulas as one piece, and each one's number in it, from 1. Those of the same code share one."""
    codes: dict[FormulaCode, int] = {}
    numbers = {each: codes.setdefault(FormulaCode.of(each), len(codes) + 1) for each in formulas}
    if not codes:
        return NO_FORMULAS, {}
    parts = []
    for code, number in codes.items():
        # Each formula's own names get a suffix, so that they clash with no others.
        text = compiled(gpu, code, partial(_checked, gpu, code))
        parts.append(_renamed(text, _names_in(text), f"_formula{number}"))
    for kind in (_LIGHTING, _SURFACE):
        arguments = ", ".join(kind.parameters)
        cases = " ".join(
            f"if call.formula == {number}u {{ load_inputs_formula{number}(call.first_input); "
            f"return {kind.name}_formula{number}({arguments}); }}"
            for code, number in codes.items()
            if code.kind is kind
        )
        parts.append(
            f"fn custom_{kind.name}(call: FormulaCall, {kind.declared}) -> {kind.result} "
            f"{{ {cases} return {kind.fallback}; }}"
        )
    wgsl = "\n".join(parts)
    has_loop = bool(re.search(r"\b(for|while|loop)\b", wgsl))
    return JoinedFormulas(wgsl, any(code.is_surface for code in codes), has_loop), numbers


def sets_alpha(surface: Surface) -> bool:
    """Return whether a surface shader may give another alpha than it is given."""
    return bool(re.search(r"\.\s*alpha\b|\bSurfaceOutput\s*\(", COMMENT.sub("", surface.wgsl)))


def _type_of(value: float | tuple[float, ...] | ColorParam) -> str:
    if isinstance(value, tuple):
        return f"vec{len(value)}f"
    return "vec4f" if isinstance(value, ColorParam) else "f32"


def _names_in(text: str) -> set[str]:
    return set(_DECLARED_NAME.findall(text))


def _renamed(text: str, names: Iterable[str], suffix: str) -> str:
    """Add a suffix to names, except as members: after a dot, or before a colon in a struct."""
    return re.sub(rf"(?<![.\w])({'|'.join(names)})\b(?!\s*:[^{{}};]*\}})", rf"\1{suffix}", text)


def _with_inputs(text: str, code: FormulaCode) -> str:
    """Return a formula followed by its `params` and `textures`, and the function that loads them."""
    members = {
        "params": [
            (name, of_type, f"param_at(first + {nth}u).{_SWIZZLES[of_type]}")
            for nth, (name, of_type) in enumerate(code.params)
        ],
        "textures": [
            (name, "Texture", f"texture_at(first + {len(code.params) + 3 * nth}u)")
            for nth, name in enumerate(code.textures)
        ],
    }
    declarations, loads = [], []
    for variable, rows in members.items():
        if rows:
            names, types, values = zip(*rows, strict=True)
            # A prefix lets a member have the name of one of the user's functions, or of a reserved word.
            text = re.sub(rf"\b{variable}\.({'|'.join(names)})\b", rf"{variable}.own_\1", text)
            fields = ", ".join(f"own_{name}: {of_type}" for name, of_type in zip(names, types, strict=True))
            declarations.append(
                f"struct Own_{variable} {{ {fields} }} var<private> {variable}: Own_{variable};"
            )
            loads.append(f"{variable} = Own_{variable}({', '.join(values)});")
    return "\n".join([text, *declarations, f"fn load_inputs(first: u32) {{ {' '.join(loads)} }}"])


def _checked(gpu: Gpu, code: FormulaCode) -> str:
    """Return a formula as whole declarations without comments, or raise with the line of its error."""
    kind = code.kind
    # No step adds or removes a line above, so the line numbers in the compiler's messages are the user's.
    text = COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), code.wgsl.removeprefix("\ufeff"))
    if not re.search(r"\bfn\s", text):
        text = f"{kind.signature} {{ {kind.opening} {text} {kind.closing} }}"
    if not re.search(rf"\bfn\s+{kind.name}\b", text):
        raise ValueError(f"{kind.name} must define {kind.signature}")
    if re.search(r"@\s*(group|vertex|fragment|compute)\b|\bvar\s*<\s*workgroup", text):
        raise ValueError(f"{kind.name} may declare functions and constants, but no bindings or entry points")
    text = _with_inputs(text, code)
    # The library's names make way for the user's here, so that errors quote the text as it was written.
    library = COMMENT.sub("", program_source(_INPUTS_FILE, {}))
    if clashes := _names_in(library) & _names_in(text):
        library = _renamed(library, clashes, "_library")
    _compile(gpu, f"{text}\n{library}", f"{kind.name} does not compile")
    # A compute shader allows the least, so a formula that compiles there compiles in every stage.
    call = f"{kind.name}({', '.join(f'{each}()' for each in kind.parameters.values())})"
    trial = f"@compute @workgroup_size(1) fn wgpu_lambert_trial() {{ let result: {kind.result} = {call}; }}"
    complaint = f"{kind.name} must be {kind.signature}, and do only what every shader stage can"
    _compile(gpu, f"{text}\n{trial}\n{library}", complaint)
    return text


def _compile(gpu: Gpu, code: str, complaint: str) -> None:
    """Raise ValueError, with `complaint` and the compiler's own message, if `code` does not compile."""
    try:
        gpu.device.create_shader_module(code=code)
    except wgpu.GPUValidationError as error:
        raise ValueError(f"{complaint}: {error.message.strip().translate(_BOX_TO_ASCII)}") from None
