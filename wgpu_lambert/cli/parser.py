"""The commands, their options and their help."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..dataset.appearance import AXES, LOOKS, SHADINGS, SIDES, USUAL_EDGES
from ..loading import AXES_RULES, MATERIAL_RULES, SUFFIXES
from ..output.table import OUTPUTS
from . import option_types
from .messages import complain, say

_EXAMPLES = {
    "render": (
        "render bunny.obj -o bunny.png",
        "render part.stl -o part.png --size 1280x720 --view top --background white",
        "render part.stl -o part.png --orthographic --edges --color lightsteelblue",
        "render chair.glb -o chair.png --look studio",
        "render scan.glb -o scan.png --outputs color,depth --depth-unit 0.001",
        "render scan.glb -o views/ --cameras cameras.json",
        "render scan.ply -o views/ --cameras sparse/0 --image-names",
        "render models/*.glb -o thumbnails/ --size 256",
    ),
    "turntable": (
        "turntable bunny.obj -o bunny.gif",
        "turntable part.stl -o part.mp4 --size 1280x720 --frames 240 --fps 60",
    ),
    "dataset": (
        "dataset models/ -o renders/ --views 24 --size 512",
        "dataset models/ -o renders/ --layout random --seed 7 --outputs color,depth,mask --normalize",
        "dataset models/ -o renders/ --layout random --fov 30:60 --random-lights 2:4 --format webdataset",
        "dataset models/ -o renders/ --list train.txt --setup cameras.py --format nerf",
        "dataset /shared/models -o /shared/renders --scheduler tcp://scheduler:8786",
    ),
    "view": (
        "view bunny.obj",
        "view models/*.glb",
        "view bunny.obj --lighting toon.wgsl",
        "view bunny.obj --look studio --surface rim.wgsl",
    ),
    "demo": ("demo",),
    "adapters": ("adapters",),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see `{self.prog} --help`)")
        self.exit(2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # slow to import

        say(f"wgpu-lambert {version('wgpu-lambert')}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Return the options. `command` is the command's name, and that of its module in commands/."""
    parser = _Parser(
        prog="wgpu-lambert",
        description="Pictures of 3D models: glTF, GLB, OBJ, PLY, STL, OFF, 3MF, COLLADA, PCD and XYZ.",
        **_help_style([examples[0] for examples in _EXAMPLES.values()]),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, **_help_style(_EXAMPLES[name]))

    _add_render_options(command("render", "write a picture of each model, or its depth, normals or ids"))
    _add_turntable_options(command("turntable", "write a model turning round as GIF, WebP or MP4"))
    _add_dataset_options(command("dataset", "render many views of every model in a folder, with cameras"))
    _add_view_options(command("view", "open models in a window"))
    _add_window_options(command("demo", "show the three Unity shaders side by side"))
    command("adapters", "list the GPUs and software renderers that can be used")
    return parser.parse_args(_with_values_joined(arguments or ["--help"]))


def _help_style(examples: Sequence[str]) -> dict[str, Any]:
    return {
        "epilog": "examples:\n" + "\n".join(f"  wgpu-lambert {example}" for example in examples),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _with_values_joined(arguments: Sequence[str]) -> list[str]:
    """Rewrite "--up -z" as "--up=-z" and "--outputs color depth" as one value: argparse takes neither.

    A model that follows an option whose value may be left out goes before it, or it would be that value.
    """
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in ("--up", "--view", "--elevation") and re.match(r"-[\d.xyzXYZ]", argument):
            joined[-1] += f"={argument}"
        elif joined[-2:-1] == ["--outputs"] and set(option_types.names(argument)) <= set(OUTPUTS):
            joined[-1] += f",{argument}"
        elif joined and _is_model_not_value(argument, joined[-1]):
            joined.insert(-1, argument)
        else:
            joined.append(argument)
    return joined


def _is_model_not_value(argument: str, option: str) -> bool:
    if option not in ("--animation", "--edges") or argument.startswith("-"):
        return False
    if argument.lower().endswith(SUFFIXES):
        return True
    is_path = os.path.exists(argument) or "/" in argument
    return option == "--edges" and is_path and not option_types.is_color(argument)


def _add_render_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL")
    add(
        "-o",
        "--output",
        type=option_types.output_path,
        metavar="OUT",
        help="a .png, .jpg, .webp, .exr or .npy file for the first output, with the others beside it; "
        "or a folder (default: a free name in the current folder)",
    )
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    add_exclusive(
        "--view",
        type=option_types.view,
        help=f"where the camera stands: {', '.join(SIDES)}, AZIMUTH,ELEVATION in degrees, or a "
        "direction X,Y,Z (default: oblique)",
    )
    add_exclusive(
        "--cameras",
        type=Path,
        metavar="PATH",
        help="render each view of a camera file, a COLMAP folder, a transforms.json or a scene_camera.json",
    )
    add("--image-names", action="store_true", help="name each view's files after its image in --cameras")
    add("--time", type=float, metavar="SECONDS", help="show this moment of a glTF file's animation")
    _add_animation_option(parser, "which one --time is in (default: the first)")
    add("--save-cameras", type=Path, metavar="FILE.json", help="write the camera that was used")
    _add_output_options(parser)
    _add_picture_options(parser)


def _add_turntable_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add(
        "-o",
        "--output",
        type=option_types.output_path,
        metavar="OUT",
        help="a .gif, .webp or .mp4 file (default: a free name here, .gif)",
    )
    _add_animation_option(parser, "play this animation of a glTF file, or with no name its first")
    add("--no-spin", dest="spin", action="store_false", help="keep the camera still while it plays")
    add("--frames", type=int, metavar="N", help="frames in one turn (default: 75, or whole animations)")
    add("--fps", type=float, metavar="N", help="frames a second (default: 25)")
    add("--elevation", type=float, metavar="DEGREES", help="the camera's height above level (default: 20)")
    add("--azimuth", type=float, metavar="DEGREES", help="where it starts, from the front (default: 0)")
    _add_picture_options(parser)


def _add_dataset_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="searched at every depth")
    add(
        "-o",
        "--output",
        type=option_types.output_path,
        required=True,
        metavar="OUT",
        help="the dataset's folder; run again to resume",
    )
    add(
        "--list",
        dest="lists",
        type=Path,
        action="append",
        metavar="FILE",
        help="render only the paths under FOLDER that this file has, one a line",
    )
    add("--format", type=option_types.name, help="folders (default), nerf, or webdataset for tar shards")
    add("--shard-size", type=float, metavar="MB", help="close a shard at this size (default: 500)")
    _add_staging_options(parser)
    _add_output_options(parser)
    _add_picture_options(parser, option_types.span)
    add = parser.add_argument_group("running").add_argument
    add("--workers", type=int, metavar="N", help="worker processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add("--timeout", type=float, metavar="SECONDS", help="give up on a model after this (default: 600)")
    add(
        "--memory", type=float, metavar="GB", help="or when its worker holds this (default: all that is free)"
    )
    add("--no-progress", dest="progress", action="store_false", help="show no progress bar")


def _add_staging_options(parser: argparse.ArgumentParser) -> None:
    summary = "--elevation, --distance, --fov and the lights take a number, or LEAST:MOST to draw from"
    add, span = parser.add_argument_group("cameras and lights", summary).add_argument, option_types.span
    add("--views", type=int, metavar="N", help="views of each model (default: 24)")
    add("--layout", type=option_types.name, help="of the views: ring (default), sphere or random")
    add(
        "--elevation",
        type=span,
        metavar="DEGREES",
        help="of the ring (default: 20); a range bounds any layout",
    )
    add(
        "--distance",
        type=span,
        metavar="SIDES",
        help="from the model's centre, in lengths of its longest side (default: as near as holds it whole)",
    )
    add("--random-lights", type=option_types.count_span, metavar="N", help="give each model this many lights")
    add(
        "--light-intensity",
        type=span,
        metavar="LEVEL",
        help="the most that those shed on a surface together (default: 0.5:0.75)",
    )
    add("--seed", type=int, metavar="N", help="of all that is random (default: 0)")
    add(
        "--setup",
        type=Path,
        metavar="FILE.py",
        help="its setup(scene, rng) edits each model and gives cameras",
    )
    add("--same-setup", action="store_true", help="go on in a folder that was begun with another setup")


def _add_view_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="Up and Down step through them")
    parser.add_argument(
        "--lighting", type=Path, metavar="FILE.wgsl", help="a formula of your own, reloaded when it is saved"
    )
    parser.add_argument(
        "--surface", type=Path, metavar="FILE.wgsl", help="a surface shader of your own, reloaded likewise"
    )
    _add_animation_option(parser, "the animation to start with")
    _add_appearance_options(parser)
    _add_window_options(parser)


def _add_animation_option(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--animation",
        nargs="?",
        action="append",
        metavar="NAME",
        help=f"{summary}; repeat it to play several together, or say `all`",
    )


def _add_window_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=option_types.size, metavar="N|WxH", help="of the window")
    _add_adapter_option(parser)


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add(
        "--outputs",
        type=option_types.names,
        action="extend",
        metavar="NAMES",
        help=f"any of {', '.join(OUTPUTS)}, or a mesh's attribute, with commas between (default: color)",
    )
    add(
        "--depth-unit",
        type=float,
        metavar="UNIT",
        help="write depth as 16-bit PNG in steps of this many model units, not as float .npy "
        "(0.001 gives millimetres for a model in metres)",
    )
    add(
        "--floats",
        type=option_types.name,
        choices=("npy", "exr"),
        help="`exr` writes depth and other floats compressed, with no loss (default: npy)",
    )
    add("--normalize", action="store_true", help="centre the model and scale its longest side to 1")


def _add_picture_options(parser: argparse.ArgumentParser, fov_type: Callable[[str], Any] = float) -> None:
    group = parser.add_argument_group("picture")
    add, add_exclusive = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--size", type=option_types.size, metavar="N|WxH", help="in pixels (default: 512)")
    add_exclusive("--fov", type=fov_type, metavar="DEGREES", help="the vertical field of view (default: 40)")
    add_exclusive("--orthographic", action="store_true", help="look in parallel, with no perspective")
    add("--no-antialias", dest="antialias", action="store_false", help="one sample a pixel")
    _add_appearance_options(parser)
    _add_adapter_option(parser)


def _add_appearance_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--up",
        type=option_types.axis,
        choices=AXES,
        help="the upright axis (default: z for STL and 3MF, else y)",
    )
    add(
        "--background",
        type=option_types.color,
        metavar="COLOR",
        help="a CSS name, '#rrggbb' or R,G,B (default: transparent)",
    )
    add(
        "--look",
        type=option_types.name,
        choices=LOOKS,
        help="`studio` has soft light from all round, occlusion and a shadow on the ground (default: plain)",
    )
    add("--sky", type=Path, metavar="FILE", help="light it with this panorama: .hdr, .exr or a picture")
    add(
        "--materials",
        type=option_types.name,
        choices=MATERIAL_RULES,
        help="`lambert` reads the base colour alone (default: file, unless --shading names a lighting model)",
    )
    add(
        "--shading",
        type=option_types.name,
        choices=SHADINGS,
        metavar="NAME",
        help=f"{', '.join(SHADINGS)} (default: the file's materials)",
    )
    add(
        "--color",
        type=option_types.color,
        help="one base colour, in place of the model's colours and textures",
    )
    add(
        "--edges",
        type=option_types.color,
        nargs="?",
        const=USUAL_EDGES,
        metavar="COLOR",
        help=f"draw lines on creases, borders and silhouettes (default: {USUAL_EDGES})",
    )
    add("--edge-width", type=float, metavar="PIXELS", help="of those lines; it implies --edges (default: 1)")
    add(
        "--axes",
        type=option_types.name,
        choices=AXES_RULES,
        help="`file` keeps a COLLADA file's own axes (default: y_up, which turns it)",
    )
    add("--lights", action="store_true", help="use the file's own lights")
    add("--root", type=Path, metavar="FOLDER", help="let textures and other side files come from here too")


def _add_adapter_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--adapter", help="an index or part of a name from `wgpu-lambert adapters`")
