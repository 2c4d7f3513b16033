"""3MF: objects, components and the build, with the materials and production extensions."""

from collections.abc import Hashable, Iterable
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ..._util.transform import joined
from ...errors import LoadError
from ...parts.conventions import finite_or_zero, flipped_uvs
from ...parts.indexing import Indices, checked_indices, rows_by_group
from ...parts.tree import ModelPart
from ...scene.scene import Scene
from ...shading.material import Material
from ...shading.texture import Texture
from ..assembly.face_set import Attribute, FaceSet, machined_mesh
from ..assembly.scene_builder import Z_UP, build_scene
from ..files.source import Source
from ..files.text import Rows, numbers
from ..files.textures import EncodedImage, TextureLoader
from .layers import Paint, flattened
from .package import MeshData, ModelReader, Package, part_name

_SUPPORTED = ("/core/2015/02", "/material/2015/02", "/production/2015/06", "/trianglesets/2021/07")
_WRAPS = {"wrap": "repeat", "mirror": "mirror", "clamp": "clamp", "none": "clamp"}


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each item of the build, in the file's own unit."""
    models = _Models(Package(data, source))
    root = models.get(models.package.root_name())
    return build_scene([root.reference(item) for item in root.tree.iterfind("build/item")], source, Z_UP)


class _Models:
    """The model parts of a package, each read when something refers to it."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.texture_loader = TextureLoader(package.source, exact_alpha=True)
        self._models: dict[str, _Model] = {}

    def get(self, name: str) -> _Model:
        if name not in self._models:
            self._models[name] = _Model(self, name)
        return self._models[name]


class _Model:
    def __init__(self, models: _Models, name: str) -> None:
        self._models, self._source = models, models.package.source
        self.tree, self._meshes = ModelReader(self._source).read(models.package.pieces(name))
        for prefix in self.tree.get("requiredextensions", "").split():
            namespace = self.tree.get(f"xmlns:{prefix}", prefix)
            if not namespace.endswith(_SUPPORTED):
                raise LoadError(f"it requires the extension {namespace}, which is not supported")
        self._resources = {int(each.attrib["id"]): each for each in self.tree.iterfind("resources/*[@id]")}
        self._objects: dict[int, ModelPart] = {}
        self._palettes: dict[int, Paint] = {}
        self._blended_textures: dict[Hashable, Texture] = {}

    def reference(self, element: Element) -> ModelPart:
        """Return the part for an <item> or a <component>."""
        path = next((value for key, value in element.items() if key.endswith(":path")), None)
        model = self if path is None else self._models.get(part_name(path))
        target = model._object(int(element.attrib["objectid"]))
        rows = numbers(element.get("transform", "1 0 0 0 1 0 0 0 1 0 0 0").encode()).reshape(4, 3)
        return ModelPart(
            target.name, joined(rows[:3].T, rows[3]), target.children, target.geometry, target.material
        )

    def _resource(self, number: int) -> Element:
        if number not in self._resources:
            raise LoadError(f"it refers to the resource {number}, which it does not define")
        return self._resources[number]

    def _object(self, number: int) -> ModelPart:
        if number not in self._objects:
            element = self._resource(number)
            part = self._objects[number] = ModelPart(element.get("name", ""))
            if element.get("type") == "other":
                self._source.warn("objects of type 'other', such as a slicer's modifiers, are left out")
            elif (mesh := element.find("mesh")) is not None:
                if mesh.find("beamlattice") is not None:
                    self._source.warn("its beam lattices are left out")
                if any(
                    key.endswith(":meshresolution") and value == "lowres" for key, value in element.items()
                ):
                    self._source.warn("its slices are left out, and only their rough stand-ins are drawn")
                part.draw(self._mesh_parts(self._meshes[mesh], element))
            part.children += map(self.reference, element.iterfind("components/component"))
        return self._objects[number]

    def _mesh_parts(self, data: MeshData, element: Element) -> list[ModelPart]:
        face_set = FaceSet(
            data.positions, checked_indices(data.triangles.ravel(), len(data.positions), "vertex")
        )
        face_set.make_mesh = machined_mesh
        groups, entries = _properties(data, element)
        textures: dict[Texture | None, int] = {None: 0}
        if (groups >= 0).any():
            self._paint(face_set, groups, entries, textures)
        materials = [
            None if texture is None else Material(texture=texture, alpha="opaque") for texture in textures
        ]
        name = element.get("name", "")
        return [
            ModelPart(name, geometry=mesh, material=materials[group])
            for group, mesh in face_set.meshes(self._source)
        ]

    def _paint(
        self, face_set: FaceSet, groups: Indices, entries: Indices, textures: dict[Texture | None, int]
    ) -> None:
        """Colour and map `face_set` by each triangle's group and (T, 3) entries, and number its textures."""
        colors, uvs = np.ones((len(groups), 3, 4), np.float32), np.zeros((len(groups), 3, 2), np.float32)
        face_set.groups = np.zeros(len(groups), np.intp)
        for faces in rows_by_group(groups):
            if groups[faces[0]] < 0:
                continue
            for rows, paint in self._paints(int(groups[faces[0]]), entries[faces]):
                colors[faces[rows]] = paint.colors
                if paint.uvs is not None:
                    uvs[faces[rows]] = paint.uvs
                    face_set.groups[faces[rows]] = textures.setdefault(paint.texture, len(textures))
        corners = np.arange(entries.size)
        if len(textures) > 1:
            face_set.uvs = Attribute(uvs.reshape(-1, 2), corners).merged()
        if (colors != colors[:, :1]).any():
            face_set.colors = Attribute(colors.reshape(-1, 4), corners).merged()
        elif (colors != 1).any():
            face_set.face_colors = colors[:, 0]

    def _paints(self, number: int, entries: Indices) -> Iterable[tuple[Indices | slice, Paint]]:
        """Return triangles with their paint, given their (T, 3) entries in a property group."""
        group = self._resource(number)
        if group.tag != "multiproperties":
            paint = self._paint_at(number, entries)
            if group.tag == "colorgroup":  # Its alpha counts only where one layer is laid on another.
                paint.colors[..., 3] = 1
            return [(slice(None), paint)]
        ids = [int(word) for word in group.attrib["pids"].split()]
        table = _table(group, "multi", "pindices", len(ids))
        columns = np.moveaxis(table[checked_indices(entries, len(table), "property")], -1, 0)
        methods = ["mix", *group.get("blendmethods", "").split(), *["mix"] * len(ids)]
        layers = [
            self._paint_at(each, column)._replace(method=method)
            for each, column, method in zip(ids, columns, methods, strict=False)
        ]
        on_material = self._resource(ids[0]).tag.endswith("materials")
        return flattened(layers, on_material, self._source.image_budget, self._blended_textures)

    def _paint_at(self, number: int, entries: Array) -> Paint:
        if number not in self._palettes:
            self._palettes[number] = self._read_palette(self._resource(number))
        palette = self._palettes[number]
        return palette.at(checked_indices(entries, len(palette.colors), "property"))

    def _read_palette(self, group: Element) -> Paint:
        if group.tag == "basematerials":
            colors = _colors([each.attrib["displaycolor"] for each in group.iterfind("base")])
            if not colors[:, 3].any():  # The exporter never filled it in.
                colors[:, 3] = 1
            return Paint(colors)
        if group.tag == "colorgroup":
            return Paint(_colors([each.attrib["color"] for each in group.iterfind("color")]))
        if group.tag == "texture2dgroup":
            text = " ".join(f"{each.attrib['u']} {each.attrib['v']}" for each in group.iterfind("tex2coord"))
            uvs = finite_or_zero(flipped_uvs(numbers(text.encode()).reshape(-1, 2)))
            image = self._resource(int(group.attrib["texid"]))
            bounded = tuple(image.get(f"tilestyle{axis}") == "none" for axis in "uv")
            return Paint(np.ones((len(uvs), 4)), uvs, self._texture(image), bounded=bounded)
        if group.tag == "compositematerials":
            bases = self._paint_at(
                int(group.attrib["matid"]), numbers(group.attrib["matindices"].encode())
            ).colors
            shares = _table(group, "composite", "values", len(bases))
            shares[~shares.any(axis=1)] = 1
            return Paint((shares @ bases / shares.sum(axis=1, keepdims=True)).clip(0, 1))
        raise LoadError(f"a triangle takes its colour from a <{group.tag}>, which has none")

    def _texture(self, element: Element) -> Texture | None:
        name = part_name(element.attrib["path"])
        return self._models.texture_loader.texture(
            EncodedImage(name, name, lambda: b"".join(self._models.package.pieces(name))),
            wrap=tuple(_WRAPS[element.get(f"tilestyle{axis}", "wrap")] for axis in "uv"),
            filter="nearest" if element.get("filter") == "nearest" else "linear",
        )


def _properties(data: MeshData, element: Element) -> tuple[Indices, Indices]:
    """Return each triangle's property group, -1 for none, and its corners' (T, 3) entries in it."""
    table = np.empty((len(data.triangles), 4), np.int64)
    table[:] = [int(element.get("pid", -1)), *[int(element.get("pindex", 0))] * 3]
    own = data.properties[data.properties[:, 2] >= 0]
    faces, group, entries = own[:, 0], own[:, 1], own[:, 2:]
    table[faces, 0] = np.where(group >= 0, group, table[faces, 0])
    table[faces, 1:] = np.where(entries >= 0, entries, entries[:, :1])
    return table[:, 0], table[:, 1:]


def _colors(texts: list[str]) -> Array:
    """Return (N, 4) floats for colours written as #RRGGBB or #RRGGBBAA."""
    for text in texts:
        if len(text) not in (7, 9) or not text.startswith("#"):
            raise LoadError(f"{text[:20]!r} is not a colour")
    digits = "".join(text[1:].ljust(8, "F") for text in texts)
    return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 4) / 255


def _table(group: Element, tag: str, attribute: str, width: int) -> Array:
    """Return (N, width) numbers from an attribute of each child, with 0 for those left off."""
    text = "".join(f"{each.attrib[attribute]}\n" for each in group.iterfind(tag))
    return Rows.parse(text.encode()).columns(0, width).copy()
