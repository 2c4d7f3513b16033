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
from itertools import cycle, product
from pathlib import Path

from wgpu_lambert._gpu.hardware.bundles import MULTISAMPLED, Pass
from wgpu_lambert._gpu.picture import KINDS
from wgpu_lambert._gpu.resident.instances import Style
from wgpu_lambert._gpu.shaders.source import Options, program_source

ROOT = Path(__file__).resolve().parent.parent
DECLARED = (ROOT / "wgsl" / "options.wgsl").read_text(encoding="utf-8")
SWITCHES = re.findall(r"const (\w+) = (?:true|false);", DECLARED)
SCENE_SWITCHES = SWITCHES[: SWITCHES.index("CUTOUT")]

PLAIN: Options = dict.fromkeys(SCENE_SWITCHES, False)
FULL: Options = {**dict.fromkeys(SCENE_SWITCHES, True), "ATLAS_PAGES": 8, "WATCHES_LOOPS": True}
VERTEX_LIT = {**FULL, "LIGHT_AT_CORNERS": False}
PASSES = [
    Pass("nearest", tuple(KINDS)),
    Pass("nearest", ("depth", "mask")),
    Pass("opaque", ("color",), antialias=True),
    Pass("layers"),
    Pass("layers", antialias=True),
    Pass("shadow"),
]
STYLES = [
    Style(3, "opaque", "back"),
    Style(3, "mask", "shader"),
    Style(3, "blend", "none"),
    Style(2, "opaque", "none"),
    Style(1, "blend", "none"),
]
# Metal lacks the compute rasteriser's 64-bit atomics, and Direct3D has them from shader model 6.6.
CORE_TARGETS = {".metal": ["--metal-version", "2.1"], ".hlsl": ["--shader-model", "51"]}
COMPUTE_TARGETS = {".hlsl": ["--shader-model", "66"]}


def core_variants() -> Iterator[tuple[str, Options]]:
    scenes = cycle([VERTEX_LIT, PLAIN, FULL])
    for kind, style, is_cpu in product(PASSES, STYLES, (False, True)):
        if kind.takes(style):
            scene = next(scenes)
            file = "gather_layers.wgsl" if kind.role == "layers" else "hardware.wgsl"
            yield file, {**scene, **kind.options(style, scene, is_cpu)}
    for samples in ({}, MULTISAMPLED):
        yield "sort_layers.wgsl", {**samples, "DEEP_LISTS": bool(samples)}
        yield "compose.wgsl", {**samples, "BLENDED": True}
    yield "compose.wgsl", MULTISAMPLED
    yield "deform.wgsl", {}
    yield "viewer/display.wgsl", {}


def compute_variants() -> Iterator[tuple[str, Options]]:
    for file, value in product(("raster_small.wgsl", "raster_large.wgsl", "resolve.wgsl"), (False, True)):
        yield file, {**dict.fromkeys(SWITCHES, value), "COLOR": True}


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
        source = arguments.out / f"{number:02}_{file}"
        source.write_text(program_source(file, options), encoding="utf-8")
        flags = [flag for each in targets.values() for flag in each]
        if subprocess.call([naga, *flags, source, *map(source.with_suffix, targets)]):
            print(f"FAILED: {source}")
            failed += 1
    print(f"{len(work) - failed} of {len(work)} variants translated, in {arguments.out}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
