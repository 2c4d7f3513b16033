"""Where `render` and `turntable` write: never on an input, and never twice on one file."""

import ntpath
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from .._util.overwriting import free_stem, protect_inputs, replaced_by
from ..output.table import OUTPUTS

_IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|webp|tiff?|bmp|p[gp]m|exr|heic|avif)$", re.IGNORECASE)
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff<>:"/\\|?*]')


@dataclass(frozen=True)
class OutputPaths:
    """The files of one model, such as bunny_000.png and bunny_depth_000.npy.

    `suffixes` has an entry for each output. The first output's name is left out, as is a lone view's number.
    With `view_stems`, `stem` is a folder, and each view's files are named so within it.
    """

    stem: Path
    suffixes: dict[str, str]
    views: int = 1
    view_stems: tuple[Path, ...] = ()

    def path(self, output: str, view: int = 0) -> Path:
        """Return the file of one output of one view."""
        label = "" if output == next(iter(self.suffixes)) else f"_{output}"
        if self.view_stems:
            return Path(f"{self.stem / self.view_stems[view]}{label}{self.suffixes[output]}")
        number = f"_{view:03d}" if self.views > 1 else ""
        return Path(f"{self.stem}{label}{number}{self.suffixes[output]}")

    def with_integers(self, attributes: Iterable[str]) -> OutputPaths:
        """Return the files if these attributes hold integers, which are written as .npy in place of .exr."""
        changed = {name: ".npy" for name in attributes if self.suffixes[name] == ".exr"}
        return replace(self, suffixes=self.suffixes | changed)

    def __iter__(self) -> Iterator[Path]:
        """Yield each file that may be written. Only loading the model tells what an attribute holds."""
        otherwise = self.with_integers(name for name in self.suffixes if name not in OUTPUTS)
        for output, suffix in self.suffixes.items():
            for plan in (self,) if otherwise.suffixes[output] == suffix else (self, otherwise):
                yield from (plan.path(output, view) for view in range(self.views))


def is_folder(output: str) -> bool:
    """Tell whether the text after -o means a folder rather than a file."""
    return output.endswith(("/", os.sep)) or os.path.isdir(output) or not Path(output).suffix


def distinct_models(models: Iterable[Path]) -> list[Path]:
    """Return the models in order, once each. Wildcards are expanded, since Windows' shells do not."""
    found: dict[str, Path] = {}
    for model in models:
        if model.is_dir():
            raise ValueError(f"{model} is a folder: name its models, or use `wgpu-lambert dataset`")
        for match in ([] if os.path.lexists(model) else sorted(glob(str(model)))) or [str(model)]:
            found.setdefault(os.path.abspath(match), Path(match))
    return list(found.values())


def in_folder(
    folder: Path | None, models: Sequence[Path], suffixes: dict[str, str], views: int = 1
) -> list[OutputPaths]:
    """Name each model's files after it, in `folder`; or with None, by free names in the current folder.

    Where two models would get the same name, they keep their own suffixes (part.obj.png), and if that is
    not enough, their folders too (a/part.obj.png). What still clashes is numbered.
    """
    here, paths = folder or Path(), [Path(os.path.abspath(model)) for model in models]
    plans = [OutputPaths(here / path.stem, suffixes, views) for path in paths]
    for index in _clashing(plans):
        plans[index] = replace(plans[index], stem=here / paths[index].name)
    if clashing := _clashing(plans):
        common = os.path.commonpath([paths[index].parent for index in clashing])
        for index in clashing:
            plans[index] = replace(plans[index], stem=here / paths[index].relative_to(common))
    taken: set[str] = set()

    def is_free(stem: Path) -> bool:
        return not any(
            _folded(path) in taken or (folder is None and os.path.lexists(path))
            for path in OutputPaths(stem, suffixes, views)
        )

    for index, plan in enumerate(plans):
        plans[index] = replace(plan, stem=free_stem(plan.stem, is_free))
        taken.update(map(_folded, plans[index]))
    return plans


def named_after_images(
    folder: Path, models: Sequence[Path], suffixes: dict[str, str], names: Sequence[str]
) -> list[OutputPaths]:
    """Name each view's files after its image, in `folder`, or for several models in a folder for each."""
    stems = tuple(_stem_within_folder(name) or Path(f"{view:03d}") for view, name in enumerate(names))
    folders = [plan.stem for plan in in_folder(folder, models, suffixes)] if len(models) > 1 else [folder]
    return [OutputPaths(each, suffixes, len(names), stems) for each in folders]


def _stem_within_folder(name: str) -> Path | None:
    """Return an image's name, less its suffix, as a relative path that leads only downward on any system."""
    # Windows ignores dots and spaces at the end of a name. Without them, "." and ".." are empty.
    parts = (part.rstrip(". ") for part in re.split(r"[/\\]", _IMAGE_SUFFIX.sub("", name)))
    kept = [_NOT_IN_FILE_NAMES.sub("_", part) for part in parts if part]
    return Path(*(f"_{part}" if ntpath.isreserved(part) else part for part in kept)) if kept else None


def check_targets(targets: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Raise ValueError, before anything is written, if `targets` cannot all be written without harm."""
    protect_inputs(targets, inputs)
    seen: dict[str, Path] = {}
    for target in targets:
        if (replaced := replaced_by(target)) and not replaced.is_file():
            raise ValueError(f"{target} cannot be written: it is not an ordinary file")
        if (key := _folded(target)) in seen:
            raise ValueError(f"{seen[key]} and {target} are one file, and both would be written")
        seen[key] = target


def _clashing(plans: Sequence[OutputPaths]) -> set[int]:
    """Return the indices of the plans that share a file with another."""
    owners: defaultdict[str, set[int]] = defaultdict(set)
    for index, plan in enumerate(plans):
        for path in plan:
            owners[_folded(path)].add(index)
    return {index for indices in owners.values() if len(indices) > 1 for index in indices}


def _folded(path: Path) -> str:
    """Return a key that two paths share if a disk that ignores case and Unicode form takes them for one."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
