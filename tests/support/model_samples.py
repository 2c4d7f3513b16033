"""One small model in each format, using as many of its features as it can. The model's name comes first."""

import meshopt
import numpy as np

from tests.support.animated import Worm, add_animation
from tests.support.model_files import (
    CUBE,
    SQUARE,
    Gltf,
    binary_stl,
    collada,
    collada_primitive,
    collada_source,
    image_bytes,
    pcd,
    ply,
    text_stl,
    threemf,
    threemf_model,
    threemf_square,
)

OBJ = """# a sample
mtllib paints.mtl
o plate
v 0 0 0 1 0 0
v 2.5 0 0 0 1 0
v 2.5 2 0 0 0 1
v 1.25 0.5 0 1 1 1
v 0 2 0 1 1 0
vt 0 0
vt 1 0.5
vn 0 0 1
usemtl red
f 1/1/1 2/2/1 3/2/1 4/1/1 5/1/1
g back
usemtl glass
f -1 -2 -3
l 1 3
"""
MTL = "newmtl red\nKd 1 0.5 0\nmap_Kd -s 2 2 1 skin.png\n\nnewmtl glass\nKd 0 0 1\nd 0.5\nKe 0.1 0 0\n"
OFF = """COFF
# a sample
4 2 0
0 0 0 1 0 0 1
1 0 0 0 1 0 1
1 1.5 0 0 0 1 1
0 1 0 1 1 1 1
4 0 1 2 3
3 2 1 0
"""
XYZ = "# a sample\nX Y Z R G B label\n0 0 0 255 0 0 1\n1.5 0 0 0 255 0 2\n1.5 2.25 -1 0 51 255 2\n"
PTS = "2\n0 0 0 -900 255 0 0\n1.5 0 0 12 0 255 0\n1\n1.5 2.25 -1 700 0 51 255\n"
MAPS_MTL = (
    "newmtl red\nPr 0.5\nmap_Pm skin.png\nbump -bm 2 skin.png\nmap_ao skin.png\nnewmtl glass\nnorm skin.png\n"
)
MODEL_3MF = threemf_model(
    '<m:colorgroup id="3"><m:color color="#00FF00"/><m:color color="#FF0000"/></m:colorgroup>'
    '<m:multiproperties id="4" pids="3 3"><m:multi pindices="0 1"/></m:multiproperties>'
    + threemf_square('pid="3" pindex="0"', 'p1="0" p2="1" p3="0"', 'pid="4" p1="0"')
    + '<object id="2"><components><component objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 2"/>'
    "</components></object>",
    '<item objectid="1"/><item objectid="2"/>',
)
DAE = (
    collada(
        collada_source("uvs", [[0, 0], [1, 1]])
        + collada_primitive(
            "polylist",
            '<input semantic="TEXCOORD" source="#uvs" offset="1"/><vcount>4</vcount><p>0 0 1 1 2 1 3 0</p>',
        )
        + collada_primitive("tristrips", "<p>0 1 3 2</p>"),
        libraries='<library_images><image id="skin"><init_from>skin.png</init_from></image></library_images>',
        asset='<unit meter="0.5"/><up_axis>Z_UP</up_axis>',
        shader='<phong><diffuse><texture texture="skin"/></diffuse>'
        "<transparency><float>0.5</float></transparency></phong>",
    )
    .replace("<node>", "<node><rotate>0 1 0 30</rotate>")
    .replace("><", ">\n<")
)


def _ply(encoding):
    vertices = ["float x", "float y", "float z", "uchar red", "uchar green", "uchar blue"]
    faces = [[[0, 1, 2], [0, 0, 1, 0, 1, 1]], [[0, 1, 2, 3], []]]
    elements = {
        "vertex": (vertices, [[*corner, 255, 51, 0] for corner in SQUARE.tolist()]),
        "face": (["list uchar int vertex_indices", "list uchar float texcoord"], faces),
        "tristrips": (["list int int vertex_indices"], [[[0, 1, 3, 2, -1]]]),
    }
    return ply(encoding, elements, ["TextureFile skin.png"])


def gltf():
    file = Gltf()
    reference = {"index": file.texture(sampler=file.add("samplers", wrapS=33071))}
    reference["extensions"] = {"KHR_texture_transform": {"rotation": 1, "scale": [2, 2]}}
    material = file.add("materials", pbrMetallicRoughness={"baseColorTexture": reference}, alphaMode="MASK")
    sparse = {"count": 1, "indices": {"bufferView": file.view(b"\2"), "componentType": 5121}}
    lift = file.accessor(
        SQUARE, stored=False, sparse={**sparse, "values": {"bufferView": file.view(SQUARE[2].tobytes())}}
    )
    packed = file.json["bufferViews"][file.view(meshopt.encode_gltf_buffer(SQUARE, "ATTRIBUTES"))]
    packed = {"EXT_meshopt_compression": {**packed, "count": 4, "byteStride": 12, "mode": "ATTRIBUTES"}}
    attributes = {
        "NORMAL": [[0, 0, 1]] * 4,
        "TEXCOORD_0": SQUARE[:, :2],
        "COLOR_0": file.accessor([[255, 51, 0, 255]] * 4, "u1", normalized=True),
        "JOINTS_0": file.accessor([[0] * 4] * 4, "u1"),
        "WEIGHTS_0": [[1, 0, 0, 0]] * 4,
    }
    positions = file.accessor(SQUARE, bufferView=file.add("bufferViews", extensions=packed))
    indices = file.accessor([0, 1, 2, 3], "u2")
    mesh = file.mesh(
        positions, attributes, indices=indices, mode=6, material=material, targets=[{"POSITION": lift}]
    )
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": file.accessor(SQUARE)}}}
    child = file.add("nodes", name="bl\u00e5", mesh=mesh, weights=[0.5], extensions=copies)
    camera = file.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    file.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "spot", "range": 5}]}}
    file.show(
        children=[child],
        rotation=[0, 0.6, 0, 0.8],
        camera=camera,
        extensions={"KHR_lights_punctual": {"light": 0}},
    )
    return file.show(
        mesh=mesh, skin=file.add("skins", joints=[child], inverseBindMatrices=file.accessor([np.eye(4)]))
    )


def animated_gltf():
    """Every kind of channel and of interpolation, and every map."""
    file = Worm(bumpy=True, rings=3).gltf
    add_animation(
        file,
        (1, "translation", [0, 1], np.arange(18).reshape(6, 3) / 9, "CUBICSPLINE"),
        (7, "weights", [0, 1], [[0, 1], [1, 0]], "STEP"),
    )
    material, image = file.json["materials"][0], {"index": file.texture()}
    material["pbrMetallicRoughness"] |= {"metallicRoughnessTexture": image, "roughnessFactor": 0.5}
    material["occlusionTexture"] = image | {"strength": 0.5}
    material["extensions"] = {
        "KHR_materials_transmission": {"transmissionFactor": 0.5, "transmissionTexture": image},
        "KHR_materials_volume": {
            "thicknessFactor": 0.001,
            "thicknessTexture": image,
            "attenuationDistance": 1,
            "attenuationColor": [1, 0.5, 0.5],
        },
        "KHR_materials_sheen": {"sheenColorFactor": [1, 1, 1], "sheenColorTexture": image},
        "KHR_materials_ior": {"ior": 1.4},
        "KHR_materials_specular": {"specularFactor": 0.5, "specularColorFactor": [1, 1, 1]},
    }
    glossy = {"diffuseTexture": image, "specularGlossinessTexture": image, "glossinessFactor": 0.5}
    old = file.add("materials", extensions={"KHR_materials_pbrSpecularGlossiness": glossy})
    return file.show(mesh=file.mesh(SQUARE[:3], {"TEXCOORD_0": SQUARE[:3, :2]}, material=old))


def _pcd(encoding):
    others = {
        "rgb": np.full(4, 0xFF3300, "u4"),
        "_": np.zeros((4, 3), "u1"),
        "ring": np.arange(4, dtype="u2"),
    }
    return pcd(encoding, [*zip("xyz", SQUARE.T.astype("f4"), strict=True), *others.items()])


SKIN = {"skin.png": image_bytes()}
TEXT_SAMPLES = {
    "obj": {"a.obj": OBJ.encode(), "paints.mtl": MTL.encode(), **SKIN},
    "text ply": {"a.ply": _ply("ascii"), **SKIN},
    "text stl": {"a.stl": text_stl(CUBE[:3]).encode()},
    "off": {"a.off": OFF.encode()},
    "xyz": {"a.xyz": XYZ.encode()},
    "pts": {"a.pts": PTS.encode()},
    "text pcd": {"a.pcd": _pcd("ascii")},
    "gltf": {"a.gltf": gltf().text().encode()},
    "dae": {"a.dae": DAE.encode(), **SKIN},
}
SAMPLES = {
    **TEXT_SAMPLES,
    "binary ply": {"a.ply": _ply("binary_big_endian"), **SKIN},
    "binary stl": {"a.stl": binary_stl(CUBE[:3], words=0xFC00)},
    "glb": {"a.glb": gltf().glb()},
    "animated glb": {"a.glb": animated_gltf().glb()},
    "obj with maps": {"a.obj": OBJ.encode(), "paints.mtl": MAPS_MTL.encode(), **SKIN},
    "binary pcd": {"a.pcd": _pcd("binary")},
    "compressed pcd": {"a.pcd": _pcd("binary_compressed")},
    "3mf": {"a.3mf": threemf(MODEL_3MF)},
}
