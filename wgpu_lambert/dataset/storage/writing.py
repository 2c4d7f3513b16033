"""Writing the frames of one model in each format."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from ..._util.arrays import Array
from ...camera.formats.nerf_writer import transforms_files
from ...camera.formats.views import encoded
from ...output import saving
from ...output.frame import Frame
from ...output.stream_writer import write_stream
from ..settings import DatasetSettings
from ..staging.shot import Shot
from .shards.archive import Extent, ShardSlot, appending
from .sources import Sources
from .store import CAMERAS_FILE, WARNINGS_FILE, Store, view_file

_NERF_PATH_KEYS = {"color": "file_path", "depth": "depth_file_path", "mask": "mask_path"}


@dataclass(frozen=True)
class ModelWriter:
    """A model's views as they are drawn. `warnings` returns those that it has had so far."""

    settings: DatasetSettings
    model: str
    shot: Shot
    frames: Iterable[Frame]
    warnings: Callable[[], list[str]]
    threads: int | None

    def write_folder(self, store: Store, sources: Sources) -> None:
        """Give the model a folder with a file for each output of each view."""
        camera_files = {CAMERAS_FILE: encoded(self.shot.document, "views")}
        if self.settings.format == "nerf":
            camera_files |= self._nerf_files()
        with store.adding(self.model) as folder:
            sources.write(folder.path)
            self._encode(
                lambda output, view, suffix, parts: folder.write(view_file(output, view, suffix), parts)
            )
            for name, data in camera_files.items():
                folder.write(name, [data])
            if lines := "".join(f"{warning}\n" for warning in self.warnings()):
                folder.write(WARNINGS_FILE, [lines.encode("utf-8", "backslashreplace")])

    def write_samples(self, slot: ShardSlot) -> Extent:
        """Add a WebDataset sample for each view to an open shard."""
        header, prefix = dict(self.shot.document), _key_of(self.model)
        views = header.pop("views")
        if warnings := self.warnings():
            header["warnings"] = warnings
        with appending(slot, members_per_sample=len(self.settings.outputs) + 1) as samples:

            def add(output: str, view: int, suffix: str, parts: saving.Parts) -> None:
                key = f"{prefix}/{view:03d}"
                samples.add(view, f"{key}.{output}{suffix}", parts)
                if output == self.settings.outputs[0]:
                    samples.add(
                        view, f"{key}.json", [json.dumps(header | {"view": view} | views[view]).encode()]
                    )

            self._encode(add)
        return samples.extent

    def _encode(self, take: Callable[[str, int, str, saving.Parts], None]) -> None:
        """Call `take(output, view, suffix, bytes in parts)` for each file, from several threads."""

        def encode(output: str, view: int, values: Array) -> None:
            suffix = self.settings.suffix(output, values.dtype.name)
            take(output, view, suffix, saving.encode(suffix, output, values, self.settings.depth_unit))

        write_stream(self.frames, encode, self.threads)

    def _nerf_files(self) -> dict[str, bytes]:
        settings, cameras = self.settings, self.shot.cameras
        keys = {output: key for output, key in _NERF_PATH_KEYS.items() if output in settings.outputs}
        paths = [
            {key: f"./{view_file(output, view, settings.suffix(output))}" for output, key in keys.items()}
            for view in range(len(cameras))
        ]
        return transforms_files(cameras, settings.size, paths)


def _key_of(model: str) -> str:
    """Return a model's path in a form that `urllib.parse.unquote` undoes.

    Readers end a key at its first dot, and skip a folder that is named like "__this__".
    """
    return quote(model, errors="surrogateescape").replace(".", "%2E").replace("__", "%5F%5F")
