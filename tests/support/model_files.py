"""Writers of small model files, and ways to read what a scene draws."""

import base64
import io
import json
import re
import struct
import zipfile

import numpy as np
from PIL import Image

import wgpu_lambert as wl

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], np.float32)
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
CUBE_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float32)
CUBE_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
CUBE = CUBE_CORNERS[CUBE_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
RED_ABOVE_BLUE = np.array([[RED] * 8] * 4 + [[BLUE] * 8] * 4, np.uint8)


def image_bytes(pixels=RED_ABOVE_BLUE, kind="PNG", **options):
    stream = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(stream, kind, **options)
    return stream.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def mesh_nodes(scene):
    return [node for node in scene.nodes if isinstance(node.mesh, wl.Mesh)]


def only_node(scene):
    (node,) = (node for node in scene.nodes if node.geometry is not None)
    return node


def triangles(scene):
    """Return the (T, 3, 3) world-space corners of a scene with no instances."""
    return np.concatenate(
        [
            (node.mesh.vertices @ node.world_matrix[:3, :3].T + node.world_matrix[:3, 3])[node.mesh.faces]
            for node in mesh_nodes(scene)
        ]
    )


def front_view(scene, renderer):
    """Return a (32, 32, 4) picture of the square from (0, 0) to (1, 1), in white ambient light alone."""
    scene.ambient = 1.0
    scene.add(wl.DirectionalLight((0, 0, -1), intensity=0))
    camera = wl.Camera.orthographic((0.5, 0.5, 1), (0.5, 0.5, 0), (0, 1, 0), height=1)
    return renderer.render(scene, camera, 32).color


def area_vectors(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def binary_stl(corners=CUBE, header=b"", words=0):
    facets = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("word", "<u2")])
    facets["corners"], facets["word"] = corners, words
    return header.ljust(80) + struct.pack("<I", len(corners)) + facets.tobytes()


def text_stl(corners=CUBE, name="cube"):
    loops = ("".join(f"      vertex {x} {y} {z}\n" for x, y, z in facet) for facet in corners.tolist())
    facets = (f"  facet normal 0 0 0\n    outer loop\n{loop}    endloop\n  endfacet\n" for loop in loops)
    return f"solid {name}\n{''.join(facets)}endsolid {name}\n"


def ply(encoding, elements, comments=()):
    """`elements` maps a name to its property lines and its rows; a list in a row is a list property."""
    codes = {"uchar": "B", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
    header, body = ["ply", f"format {encoding} 1.0", *(f"comment {each}" for each in comments)], b""
    for name, (properties, rows) in elements.items():
        header += [f"element {name} {len(rows)}", *(f"property {each}" for each in properties)]
        for row in rows:
            layout, values = "", []
            for words, value in zip(map(str.split, properties), row, strict=True):
                is_list = words[0] == "list"
                layout += codes[words[1]] + codes[words[2]] * len(value) if is_list else codes[words[0]]
                values += [len(value), *value] if is_list else [value]
            if encoding == "ascii":
                body += " ".join(map(str, values)).encode() + b"\n"
            else:
                body += struct.pack("<>"["big" in encoding] + layout, *values)
    return "\n".join([*header, "end_header\n"]).encode() + body


def pcd(encoding, fields):
    """`fields` pairs names with (N,) or (N, C) arrays, whose dtypes the header declares."""
    arrays = [values.reshape(len(values), -1) for _, values in fields]
    header = {
        "VERSION": [0.7],
        "FIELDS": [name for name, _ in fields],
        "SIZE": [each.itemsize for each in arrays],
        "TYPE": [each.dtype.kind.upper() for each in arrays],
        "COUNT": [each.shape[1] for each in arrays],
        "WIDTH": [len(arrays[0])],
        "HEIGHT": [1],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(arrays[0])],
        "DATA": [encoding],
    }
    text = "".join(f"{key} {' '.join(map(str, words))}\n" for key, words in header.items())
    rows = list(zip(*arrays, strict=True))
    if encoding == "ascii":
        body = "".join(" ".join(str(value) for each in row for value in each) + "\n" for row in rows).encode()
    elif encoding == "binary":
        body = b"".join(each.tobytes() for row in rows for each in row)
    else:  # LZF that only ever copies a byte that stands three times more
        plain = b"".join(values.tobytes() for name, values in fields if name != "_")
        runs = re.finditer(rb"(.)(\1{3})?", plain, re.DOTALL)
        packed = b"".join(b"\0" + run[1] + (b"\x20\0" if run[2] else b"") for run in runs)
        body = struct.pack("<II", len(packed), len(plain)) + packed
    return f"# .PCD v0.7\n{text}".encode() + body


def threemf_model(resources, build='<item objectid="1"/>', attributes=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<model xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
        'xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02" '
        f'xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06" {attributes}>'
        f"<resources>{resources}</resources><build>{build}</build></model>"
    )


def threemf_square(attributes="", first="", second=""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in SQUARE.tolist())
    faces = f'<triangle v1="0" v2="1" v3="2" {first}/><triangle v1="0" v2="2" v3="3" {second}/>'
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh>"
    return f'<object id="1" {attributes}>{mesh}</object>'


def threemf(model, parts=(), compression=zipfile.ZIP_DEFLATED):
    kind = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
    links = f'<Relationships><Relationship Target="/3D/main.model" Type="{kind}"/></Relationships>'
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in {"_rels/.rels": links, "3D/main.model": model, **dict(parts)}.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return stream.getvalue()


def collada_source(name, values, array="float_array"):
    values = np.asarray(values).reshape(len(values), -1)
    return (
        f'<source id="{name}"><{array} id="{name}-array">{" ".join(map(str, values.ravel()))}</{array}>'
        f'<technique_common><accessor source="#{name}-array" count="{len(values)}" '
        f'stride="{values.shape[1]}"/></technique_common></source>'
    )


def collada_primitive(tag="triangles", body="<p>0 1 2</p>"):
    return f'<{tag} material="slot"><input semantic="VERTEX" source="#vertices" offset="0"/>{body}</{tag}>'


def collada(primitives=None, positions=SQUARE, nodes=None, libraries="", asset="", shader=None, params=""):
    binding = ""
    if shader:
        libraries += (
            f'<library_effects><effect id="effect"><profile_COMMON>{params}<technique>{shader}</technique>'
            '</profile_COMMON></effect></library_effects><library_materials><material id="material">'
            '<instance_effect url="#effect"/></material></library_materials>'
        )
        binding = (
            '<bind_material><technique_common><instance_material symbol="slot" target="#material">'
            '<bind_vertex_input semantic="second" input_semantic="TEXCOORD" input_set="1"/>'
            "</instance_material></technique_common></bind_material>"
        )
    nodes = nodes or f'<node><instance_geometry url="#shape">{binding}</instance_geometry></node>'
    return (
        '<?xml version="1.0"?>\n<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">'
        f'<asset>{asset}</asset>{libraries}<library_geometries><geometry id="shape"><mesh>'
        f'{collada_source("positions", positions)}<vertices id="vertices">'
        f'<input semantic="POSITION" source="#positions"/></vertices>{primitives or collada_primitive()}'
        '</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="scene">'
        f"{nodes}</visual_scene></library_visual_scenes>"
        '<scene><instance_visual_scene url="#scene"/></scene></COLLADA>'
    )


class Gltf:
    """A glTF document under construction. Its default scene holds the nodes that `show` adds."""

    def __init__(self):
        self.json = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.json["bufferViews"], self.binary = [], b""

    def add(self, kind, **fields):
        self.json.setdefault(kind, []).append(fields)
        return len(self.json[kind]) - 1

    def view(self, data, **fields):
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", stored=True, **fields):
        values = np.asarray(values, dtype).reshape(len(values), -1)
        if stored and "bufferView" not in fields:
            fields["bufferView"] = self.view(values.tobytes())
        component = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}[dtype]
        shape = {1: "SCALAR", 16: "MAT4"}.get(values.shape[1], f"VEC{values.shape[1]}")
        return self.add("accessors", count=len(values), componentType=component, type=shape, **fields)

    def mesh(self, positions=TRIANGLE, attributes=(), **primitive):
        """Attributes are accessors' indices, or arrays to be stored as floats."""
        named = {"POSITION": positions, **dict(attributes)}
        named = {name: each if isinstance(each, int) else self.accessor(each) for name, each in named.items()}
        return self.add("meshes", primitives=[{"attributes": named, **primitive}])

    def texture(self, data=None, **fields):
        image = self.add("images", bufferView=self.view(data or image_bytes()))
        return self.add("textures", source=image, **fields)

    def show(self, **node):
        self.json["scenes"][0]["nodes"].append(self.add("nodes", **node))
        return self

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}], **self.json}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        document = {"buffers": [{"byteLength": len(self.binary), "uri": uri}], **self.json}
        return json.dumps(document, indent=1, ensure_ascii=False)
