"""A mesh of triangles."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from .._util.arrays import (
    Array,
    indices,
    number,
)
from .attributes import GivenAttributes, checked_attributes, with_named_attributes
from .base import Geometry, checked_normals, checked_vertices, counting
from .shape import Shape, Topology, VertexLayout


class Mesh(Geometry):
    """Triangles: (V, 3) `vertices` and (F, 3) `faces` that are counter-clockwise from the front.

    `normals` (V, 3), `uvs` and `uvs2` (V, 2) and sRGB `colors` (V, 3|4) belong to the vertices; `face_colors`
    (F, 3|4) may stand in place of `colors`. Missing normals are computed: smooth, also across vertices that
    only share a position, and sharp where faces meet at more than `crease_angle` degrees. Assigning
    `vertices` computes them anew with the same creases.

    `tangents` (V, 4) are for normal maps, as in glTF: the way that u grows, and the sign of the bitangent.
    Without them, and once the vertices move, they follow the UVs.

    `attributes` and `face_attributes` are the user's own values by name, (V,) or (V, C) and (F,) or (F, C).
    Each can be rendered as an output of that name.
    """

    __slots__ = ()

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        face_colors: ArrayLike | None = None,
        crease_angle: float = 40,
        uvs2: ArrayLike | None = None,
        attributes: GivenAttributes | None = None,
        face_attributes: GivenAttributes | None = None,
        tangents: ArrayLike | None = None,
    ) -> None:
        if colors is not None and face_colors is not None:
            raise ValueError("give colors or face_colors, not both")
        points = checked_vertices(vertices, ("V", 3))
        triangles = indices(faces, "faces", 3, len(points))
        own_normals = checked_normals(normals, points)
        layout = VertexLayout(
            Topology(triangles, points, own_normals, number(crease_angle, "crease_angle", 0, 180)),
            checked_attributes(len(points), colors=colors, uvs=uvs, uvs2=uvs2, tangents=tangents),
            checked_attributes(len(triangles), "face_", colors=face_colors),
        )
        named = with_named_attributes({}, attributes, len(points))
        named = with_named_attributes(named, face_attributes, len(triangles), per_face=True)
        self._shape = Shape("triangles", points, layout, stored_normals=own_normals, attributes=named)

    @property
    def faces(self) -> Array:
        """(F, 3) int32 indices into `vertices`. Assigning them finds the creases anew."""
        return self._shape.layout.topology.primitives

    @faces.setter
    def faces(self, faces: ArrayLike) -> None:
        triangles = indices(faces, "faces", 3, self._vertex_count)
        if self.face_colors is not None and len(triangles) != len(self.faces):
            raise ValueError(f"faces must have {len(self.faces)} rows, as face_colors has")
        if self.face_attributes and len(triangles) != len(self.faces):
            raise ValueError(
                f"faces must have {len(self.faces)} rows, as face_attributes have: "
                "set face_attributes = None first"
            )
        if len(triangles) != len(self.faces):  # these are no longer the file's faces
            self._set_shape(replace(self._shape, source_faces=None))
        self._set_topology(triangles, self.normals, self.crease_angle)

    @property
    def source_faces(self) -> Array:
        """(F,) int32: the number of each triangle's face in its file, as `source_vertices` is."""
        numbers = self._shape.source_faces
        return counting(len(self.faces)) if numbers is None else numbers

    @property
    def normals(self) -> Array | None:
        """(V, 3) float32 unit normals as given. None if they are computed, as after vertices move."""
        return self._shape.own_normals

    @normals.setter
    def normals(self, normals: ArrayLike | None) -> None:
        own_normals = checked_normals(normals, self.vertices)
        if own_normals is None or self._shape.layout.topology.splits_at_creases:
            self._set_topology(self.faces, own_normals, self.crease_angle)
        else:
            self._store(own_normals, self._shape.layout)

    @property
    def tangents(self) -> Array | None:
        """(V, 4) float32 unit tangents and signs as given. None if they follow the UVs."""
        shape = self._shape
        if shape.pose is None:
            return shape.layout.vertex_attributes.get("tangents")
        return shape.pose.first_tangents if shape.takes_rig_tangents else None

    @tangents.setter
    def tangents(self, tangents: ArrayLike | None) -> None:
        checked = checked_attributes(self._vertex_count, tangents=tangents)
        self._store(self.normals, self._shape.layout)
        self._set_attribute("tangents", checked)

    @property
    def crease_angle(self) -> float:
        """The degrees between faces past which an edge is sharp. Assigning it computes the normals anew."""
        return self._shape.layout.topology.crease_angle or 0.0

    @crease_angle.setter
    def crease_angle(self, degrees: float) -> None:
        self._set_topology(self.faces, None, number(degrees, "crease_angle", 0, 180))

    @property
    def face_colors(self) -> Array | None:
        """(F, 4) float32 sRGB colours of the faces in 0..1, or None. Assigning them replaces `colors`."""
        return self._shape.layout.face_attributes.get("colors")

    @face_colors.setter
    def face_colors(self, colors: ArrayLike | None) -> None:
        checked = checked_attributes(len(self.faces), "face_", colors=colors)
        self._set_attribute("colors", checked, on_faces=True)

    @property
    def face_attributes(self) -> Mapping[str, Array]:
        """The faces' own (F,) or (F, C) float32 or int32 values, by name. Assign a dict to replace all."""
        return self._named_values(per_face=True)

    @face_attributes.setter
    def face_attributes(self, attributes: GivenAttributes | None) -> None:
        named = with_named_attributes(self._shape.attributes, attributes, len(self.faces), per_face=True)
        self._set_shape(replace(self._shape, attributes=named))

    def _set_topology(self, faces: Array, normals: Array | None, crease_angle: float) -> None:
        layout = replace(self._shape.layout, topology=Topology(faces, self.vertices, normals, crease_angle))
        self._store(normals, layout)

    def _store(self, normals: Array | None, layout: VertexLayout) -> None:
        """Take normals and a layout for the vertices as they now are, which may be in a pose."""
        if self._shape.pose is not None and self.tangents is not None:
            layout = replace(
                layout, vertex_attributes={**layout.vertex_attributes, "tangents": self.tangents}
            )
        changes: dict[str, Any] = {"stored_vertices": self.vertices, "stored_normals": normals, "pose": None}
        self._set_shape(replace(self._shape, layout=layout, **changes))
