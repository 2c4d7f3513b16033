"""Translate the shaders to Metal's and Direct3D's languages, on any system and with no GPU.

  cargo install naga-cli
  .venv/bin/python scripts/translate_shaders.py [--naga COMMAND] [--out FOLDER]

The variants cover every file, every kind of pass and primitive, and both values of every switch. This
shows that naga can write them as MSL and HLSL, not that Apple's or Microsoft's compiler accepts the result.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from wgpu_lambert._gpu.hardware.bundles import MULTISAMPLED, RenderPass
from wgpu_lambert._gpu.picture import in_passes
from wgpu_lambert._gpu.resident.draw_list import SceneOptions
from wgpu_lambert._gpu.resident.forms import Form
from wgpu_lambert._gpu.resident.instances import PipelineState
from wgpu_lambert._gpu.shaders.source import Options, program_source
from wgpu_lambert.output.table import OUTPUTS

ROOT = Path(__file__).resolve().parent.parent
DECLARED = (ROOT / "wgsl" / "common" / "options.wgsl").read_text(encoding="utf-8")
SWITCHES = re.findall(r"const (\w+) = (?:true|false);", DECLARED)
SCENE_SWITCHES = SWITCHES[: SWITCHES.index("CUTOUT")]


def scene(value: bool, **others: bool | int) -> SceneOptions:
    options = {**dict.fromkeys([*SCENE_SWITCHES, "UVS"], value), "VERTEX_SHADER_LIGHTS": False}
    options |= {"HAS_LENS": "LENS_MODEL" in others, **others}
    return SceneOptions(options, options, options, options)


PLAIN, FULL = scene(False), scene(True, ATLAS_PAGES=8)
VERTEX_LIT = scene(
    True, ON_CPU=False, CHECKS_LOOPS=False, SHADOWS=False, VERTEX_SHADER_LIGHTS=True, BAKED_OCCLUSION=False
)
LENSES = [scene(model == 2, LENS_MODEL=model) for model in (1, 2, 3)]
PASSES = [
    *(RenderPass("nearest", outputs) for outputs in in_passes(tuple(OUTPUTS))),
    RenderPass("nearest", ("depth", "mask")),
    RenderPass("opaque", ("color",), antialias=True),
    RenderPass("layers", ("color",)),
    RenderPass("layers", ("color",), antialias=True),
    RenderPass("shadow"),
]
STATES = [
    PipelineState(Form.FACE, "opaque", "back"),
    PipelineState(Form.FACE, "mask", "shader"),
    PipelineState(Form.FACE, "blend", "none"),
    *(PipelineState(form, "opaque", "none") for form in (Form.SPHERE, Form.LINE, Form.JOINED_EDGE)),
    *(PipelineState(form, "blend", "none") for form in (Form.SQUARE, Form.DISC, Form.JOINED_LINE)),
]
FORM_SETS = [1 << form for form in (Form.FACE, Form.SQUARE, Form.DISC, Form.JOINED_LINE, Form.EDGE)]
# The compute rasteriser's 64-bit maximum needs Metal 2.4, or Direct3D's shader model 6.6.
CORE_TARGETS = {".metal": ["--metal-version", "2.1"], ".hlsl": ["--shader-model", "51"]}
COMPUTE_TARGETS = {".metal": ["--metal-version", "2.4"], ".hlsl": ["--shader-model", "66"]}


def core_variants() -> Iterator[tuple[str, Options]]:
    for kind, state, options in product(PASSES, STATES, (PLAIN, FULL, VERTEX_LIT, *LENSES)):
        if kind.draws(state):
            of_pass = kind.options(state, options, formulas_may_overrun=options is FULL)
            yield kind.shaders(state.form, of_pass)[0], of_pass
    for samples in ({}, MULTISAMPLED):
        yield "transparency/sort.wgsl", {**samples, "TRANSMISSION": not samples}
        yield (
            "transparency/compose.wgsl",
            {**samples, "BLENDED": True, "DEEP_LISTS": bool(samples), "TRANSMISSION": not samples},
        )
    yield "transparency/compose.wgsl", MULTISAMPLED
    for value in (False, True):
        yield "texture/mipmaps.wgsl", {"DATA_TEXTURES": True, "MANY_ATLAS_PAGES": value}
        yield "texture/masked_mipmaps.wgsl", {"DATA_TEXTURES": True, "MANY_ATLAS_PAGES": value}
    for name in ("centres", "find_thin", "draw_thin"):
        yield f"mask/{name}.wgsl", {}
    for model in (1, 2, 3):
        yield "lens/rays.wgsl", {"LENS_MODEL": model}
    for options in (PLAIN, FULL, *LENSES):
        yield "hardware/ground.wgsl", options.for_pass(("color",), {})
    for file, options in product(("ground_table", "bake"), (PLAIN, FULL)):
        yield (
            f"ambient/{file}.wgsl",
            {**options.always, "FORMS": 1 if options is PLAIN else (1 << len(Form)) - 1},
        )
    yield "gathering/attributes.wgsl", {}
    yield "gathering/tally.wgsl", {}
    yield "deforming/vertices.wgsl", {}
    yield "deforming/skinning.wgsl", {}
    yield "viewer/display.wgsl", {}


def compute_variants() -> Iterator[tuple[str, Options]]:
    kernels = "raster_small", "raster_large", "shade_layers", "resolve"
    switches = [
        "ANTIALIAS",
        "CUTOUT",
        "BLENDED",
        "LAYERS",
        "ONE_VIEW",
        "ONE_CHUNK",
    ]
    for kernel, outputs, value, forms in product(
        kernels, in_passes(tuple(OUTPUTS)), (False, True), FORM_SETS
    ):
        own = {
            **dict.fromkeys(switches, value),
            "KEYS_PER_PIXEL": 1 + 5 * value,
            "FORMS": forms,
        }
        yield f"compute/{kernel}.wgsl", scene(value).for_pass(outputs, {**own, "SHADOWS_IN_BUFFER": value})
    for kernel, lens, forms in product(kernels, LENSES, FORM_SETS):
        own = {"ANTIALIAS": True, "KEYS_PER_PIXEL": 5, "FORMS": forms}
        yield f"compute/{kernel}.wgsl", lens.for_pass(("color", "depth"), own)
    for kernel in kernels[:2]:
        yield f"compute/{kernel}.wgsl", PLAIN.for_pass((), {"SHADOW_PASS": True, "Key": "u32"})
        yield (
            f"compute/{kernel}.wgsl",
            FULL.for_pass((), {"SHADOW_PASS": True, "BOTH_SIDES": True, "Key": "u32"}),
        )
    yield "compute/resolve.wgsl", FULL.for_pass(("color", "depth"), {"FORMS": (1 << len(Form)) - 1})
    yield "compute/count.wgsl", {}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--naga", default="naga", metavar="COMMAND", help="default: naga")
    parser.add_argument("--out", default=ROOT / "build" / "shaders", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if (naga := shutil.which(arguments.naga)) is None:
        parser.error(f"{arguments.naga} was not found: cargo install naga-cli")
    arguments.out.mkdir(parents=True, exist_ok=True)

    work = [(*variant, CORE_TARGETS) for variant in core_variants()]
    work += [(*variant, COMPUTE_TARGETS) for variant in compute_variants()]
    failed = 0
    for number, (file, options, targets) in enumerate(work):
        source = arguments.out / f"{number:02}_{Path(file).name}"
        source.write_text(program_source(file, options), encoding="utf-8")
        flags = [flag for each in targets.values() for flag in each]
        if subprocess.call([naga, *flags, source, *map(source.with_suffix, targets)]):
            print(f"FAILED: {source}")
            failed += 1
    print(f"{len(work) - failed} of {len(work)} variants translated, in {arguments.out}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
