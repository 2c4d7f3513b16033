"""3MF: objects, components and the build, with the materials and production extensions."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ..arrays import Array
from ..errors import LoadError
from ..material import Material
from ..scene import Scene
from ..texture import Texture
from ..transform import joined
from .images import Images
from .indexing import Indices, checked, members
from .source import Source
from .surface import Attribute, Surface, flipped, machined_mesh
from .text import Rows, numbers
from .threemf_package import MeshData, ModelReader, Package, part_name
from .tree import Z_UP, Part, build_scene

_SUPPORTED = ("/core/2015/02", "/material/2015/02", "/production/2015/06")
_WRAPS = {"wrap": "repeat", "mirror": "mirror", "clamp": "clamp", "none": "clamp"}


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each item of the build, in the file's own unit."""
    models = _Models(Package(data, source))
    root = models.get(models.package.root_name())
    return build_scene([root.reference(item) for item in root.tree.iterfind("build/item")], Z_UP)


class _Palette(NamedTuple):
    """A property group: (N, 4) sRGB colours, with (N, 2) UVs if it has a texture."""

    colors: Array
    uvs: Array | None = None
    texture: Texture | None = None


class _Models:
    """The model parts of a package, each read when something refers to it."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.images = Images(package.source)
        self._models: dict[str, _Model] = {}

    def get(self, name: str) -> "_Model":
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
        self._objects: dict[int, Part] = {}
        self._palettes: dict[int, _Palette] = {}

    def reference(self, element: Element) -> Part:
        """Return the part for an <item> or a <component>."""
        path = next((value for key, value in element.items() if key.endswith(":path")), None)
        model = self if path is None else self._models.get(part_name(path))
        target = model._object(int(element.attrib["objectid"]))
        rows = numbers(element.get("transform", "1 0 0 0 1 0 0 0 1 0 0 0").encode()).reshape(4, 3)
        return Part(target.name, joined(rows[:3].T, rows[3]), target.children, target.thing, target.material)

    def _resource(self, number: int) -> Element:
        if number not in self._resources:
            raise LoadError(f"it refers to the resource {number}, which it does not define")
        return self._resources[number]

    def _object(self, number: int) -> Part:
        if number not in self._objects:
            element = self._resource(number)
            part = self._objects[number] = Part(element.get("name", ""))
            if element.get("type") == "other":
                self._source.warn("objects of type 'other', such as a slicer's modifiers, are left out")
            elif (mesh := element.find("mesh")) is not None:
                if mesh.find("beamlattice") is not None:
                    self._source.warn("its beam lattices are left out")
                part.draw(self._mesh_parts(self._meshes[mesh], element))
            part.children += map(self.reference, element.iterfind("components/component"))
        return self._objects[number]

    def _mesh_parts(self, data: MeshData, element: Element) -> list[Part]:
        surface = Surface(data.positions, checked(data.triangles.ravel(), len(data.positions), "vertex"))
        surface.make_mesh = machined_mesh
        groups, entries = _properties(data, element)
        textures: dict[Texture | None, int] = {None: 0}
        if (groups >= 0).any():
            self._paint(surface, groups, entries, textures)
        materials = [
            None if texture is None else Material(texture=texture, alpha="opaque") for texture in textures
        ]
        name = element.get("name", "")
        return [
            Part(name, thing=mesh, material=materials[group]) for group, mesh in surface.meshes(self._source)
        ]

    def _paint(
        self, surface: Surface, groups: Indices, entries: Indices, textures: dict[Texture | None, int]
    ) -> None:
        """Colour and map `surface` by each triangle's group and (T, 3) entries, and number its textures."""
        colors, uvs = np.ones((len(groups), 3, 4), np.float32), np.zeros((len(groups), 3, 2), np.float32)
        surface.groups = np.zeros(len(groups), np.intp)
        for faces in members(groups):
            if groups[faces[0]] >= 0:
                palette = self._palette(int(groups[faces[0]]))
                rows = checked(entries[faces], len(palette.colors), "property")
                colors[faces] = palette.colors[rows]
                if palette.uvs is not None:
                    uvs[faces] = palette.uvs[rows]
                    surface.groups[faces] = textures.setdefault(palette.texture, len(textures))
        corners = np.arange(entries.size)
        if len(textures) > 1:
            surface.uvs = Attribute(uvs.reshape(-1, 2), corners).merged()
        if (colors != colors[:, :1]).any():
            surface.colors = Attribute(colors.reshape(-1, 4), corners).merged()
        elif (colors != 1).any():
            surface.face_colors = colors[:, 0]

    def _palette(self, number: int) -> _Palette:
        if number not in self._palettes:
            self._palettes[number] = self._read_palette(self._resource(number))
        return self._palettes[number]

    def _read_palette(self, group: Element) -> _Palette:
        if group.tag == "basematerials":
            return _Palette(_colors([each.attrib["displaycolor"] for each in group.iterfind("base")]))
        if group.tag == "colorgroup":  # alpha counts only where one layer is laid on another
            return _Palette(_colors([each.attrib["color"][:7] for each in group.iterfind("color")]))
        if group.tag == "texture2dgroup":
            text = " ".join(f"{each.attrib['u']} {each.attrib['v']}" for each in group.iterfind("tex2coord"))
            uvs = flipped(numbers(text.encode()).reshape(-1, 2))
            return _Palette(
                np.ones((len(uvs), 4)), uvs, self._texture(self._resource(int(group.attrib["texid"])))
            )
        if group.tag == "compositematerials":
            bases = self._palette(int(group.attrib["matid"])).colors
            bases = bases[checked(numbers(group.attrib["matindices"].encode()), len(bases), "material")]
            shares = _table(group, "composite", "values", len(bases))
            shares[~shares.any(axis=1)] = 1
            return _Palette((shares @ bases / shares.sum(axis=1, keepdims=True)).clip(0, 1))
        if group.tag == "multiproperties":
            return self._layered(group)
        raise LoadError(f"a triangle takes its colour from a <{group.tag}>, which has none")

    def _layered(self, group: Element) -> _Palette:
        """Lay colours over each other. A texture covers what lies beneath it."""
        layers = [int(number) for number in group.attrib["pids"].split()]
        rows = _table(group, "multi", "pindices", len(layers))
        methods = ["mix", *group.get("blendmethods", "").split(), *["mix"] * len(layers)]
        result = _Palette(np.ones((len(rows), 4)))
        for depth, (number, column, method) in enumerate(zip(layers, rows.T, methods, strict=False)):
            layer, element = self._palette(number), self._resource(number)
            entries = checked(column, len(layer.colors), "property")
            colors, below = layer.colors[entries], result.colors
            if depth and element.tag == "colorgroup":
                colors = _colors([each.attrib["color"] for each in element.iterfind("color")])[entries]
            alpha = colors[:, 3:] if depth else 1
            colors = colors * below if method == "multiply" else colors * alpha + below * (1 - alpha)
            colors[:, 3] = 1
            if result.texture or (depth and layer.texture and layer.texture.has_alpha):
                self._source.warn(
                    "layers of colour are not blended with a texture, so its colours are approximate"
                )
            result = (
                result._replace(colors=colors)
                if layer.uvs is None
                else _Palette(colors, layer.uvs[entries], layer.texture)
            )
        return result

    def _texture(self, element: Element) -> Texture | None:
        name = part_name(element.attrib["path"])
        return self._models.images.from_bytes(
            name,
            name,
            lambda: b"".join(self._models.package.pieces(name)),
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
