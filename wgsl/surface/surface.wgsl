// From a primitive and a point on it to the surface there, whichever rasteriser found the point.
// include surface/vertex.wgsl
// include surface/texture.wgsl

const IS_TRIANGLE = PRIMITIVE_VERTICES == 3u;

// A triangle, a line or a point of an instance.
struct Primitive {
    instance: Instance,
    material: Material,
    index: u32,
}

// All that lighting and the outputs know of a point.
struct Surface {
    position: vec3f,  // relative
    world_position: vec3f,
    local_position: vec3f,
    depth: f32,
    distance: f32,  // along the pixel's ray
    uv: vec2f,
    node_id: i32,
    face_id: i32,
    normal: vec3f,  // for shading: of unit length, and on the side that is seen
    face_normal: vec3f,  // likewise, but at right angles to the triangle
    normal_sign: f32,  // -1 if the vertices' normals are for the side that is not seen
    normal_change: f32,  // over one pixel
    position_change: f32,  // over one pixel
    albedo: vec4f,  // the material's colour, times the vertices', times the texture's
    texture_color: vec3f,  // the last of those alone
    emission: vec3f,
    wire_coverage: f32,  // the share of the pixel that the wireframe covers
    barycentric: vec3f,
    vertex_light: mat4x3f,  // as in Vertex
}

fn surface_at(primitive: Primitive, point: Point, view: View) -> Surface {
    let material = primitive.material;
    var surface: Surface;
    surface.position = point.at.position;
    surface.depth = dot(view.depth_from_relative, vec4f(point.at.position, 1.0));
    surface.world_position = (point.at.position + view.origin_low) + view.origin;
    surface.distance = select(dot(unit(point.at.position), point.at.position), surface.depth, is_orthographic(view));
    surface.uv = point.at.uvs.xy;
    surface.node_id = primitive.instance.node_id;
    surface.face_id = i32(primitive.instance.first_face + primitive.index);
    surface.barycentric = point.at.barycentric;
    surface.vertex_light = point.at.light;
    if LOCAL_POSITIONS {
        let row = primitive.instance.centre_row;
        surface.local_position = point.at.local_position + select(instances[row].origin, vec3f(), row == 0u);
    }

    // Few scenes need the face's normal. In the others it only stands in for a vertex normal of zero length,
    // and the direction to the viewer does that as well for less.
    surface.face_normal = toward_viewer(view, point.at.position);
    if IS_TRIANGLE && (FLAT_SHADING || SHADOWS || OPPOSED_NORMALS) {
        surface.face_normal = unit(point.face_normal);
    }
    surface.normal_sign = normal_sign_at(primitive, point, surface.face_normal);
    surface.normal = shading_normal(material, point.at.normal, surface.normal_sign, surface.face_normal);
    surface.normal_change = largest(abs(point.dx.normal) + abs(point.dy.normal));
    surface.position_change = largest(abs(point.dx.position) + abs(point.dy.position));

    if WRITES_COLOR {
        let maps = material_for_maps(primitive);
        var texel = vec4f(1.0);
        if HAS_TEXTURE {
            texel = sample_texture(maps.texture, footprint_of(point), MOST_TAPS);
        }
        surface.albedo = material.color * vertex_color_at(point) * texel;
        surface.texture_color = texel.rgb;
        surface.emission = material.emissive;
        if HAS_EMISSIVE_TEXTURE {
            surface.emission *= sample_texture(maps.emissive_texture, footprint_of(point), MOST_TAPS).rgb;
        }
        if WIREFRAME && IS_TRIANGLE {
            surface.wire_coverage = wire_coverage_at(point, material.wire_width);
        }
    }
    return surface;
}

// The normal of what has none of its own. A lens may look in any direction, so its axis will not do.
fn toward_viewer(view: View, position: vec3f) -> vec3f {
    if BENDS {
        return -unit(position);
    }
    return -view.depth_from_relative.xyz;
}

// Whether alpha makes a hole at a point. A blended surface casts a shadow where it is at least half opaque.
fn is_cut_out(primitive: Primitive, point: Point) -> bool {
    var alpha = primitive.material.color.a * vertex_color_at(point).a;
    if HAS_TEXTURE {
        alpha *= sample_texture(material_for_maps(primitive).texture, footprint_of(point), 1.0).a;
    }
    // An alpha of just one half is common, and interpolation may round it down.
    return alpha < select(primitive.instance.alpha_cutoff, 0.4999, SHADOW_PASS && BLENDED);
}

// A CPU runs a fragment shader for whole blocks of pixels, covered or not, hidden or not. Only reading storage gives
// zeros for those that will not be drawn, so that they find no texture and take no more taps.
@group(0) @binding(23) var<storage> stored_materials: array<Material>;  // if MIRRORS

fn material_for_maps(primitive: Primitive) -> Material {
    if UNIFORMS_AS_VARYINGS {
        return stored_materials[select(0u, primitive.instance.material, MANY_MATERIALS)];
    }
    return primitive.material;
}

fn footprint_of(point: Point) -> Footprint {
    return Footprint(point.at.uvs, point.dx.uvs, point.dy.uvs);
}

fn vertex_color_at(point: Point) -> vec4f {
    return select(vec4f(1.0), saturate(point.at.color), VERTEX_COLORS);
}

fn is_flat_shaded(material: Material) -> bool {
    return FLAT_SHADING && material.flat_shaded != 0u;
}

// A two-sided surface is lit on the side that is seen, even if its normals point against its winding. Normals
// that merely lie along it, as those of grass do, are left alone: rounding would flip them from pixel to pixel.
fn normal_sign_at(primitive: Primitive, point: Point, face_normal: vec3f) -> f32 {
    let by_winding = sign_of(point.is_front);
    if !OPPOSED_NORMALS {
        return by_winding;
    }
    // This is the mesh's own normal, stretched with its node as an edge would be. Unlike the shading normal,
    // it stays on the same side of its triangle under any stretch.
    let axes = mat3x3f(primitive.instance.x_axis, primitive.instance.y_axis, primitive.instance.z_axis);
    let stretched = unit(axes * (point.at.normal * axes));
    let opposes = by_winding * dot(stretched, face_normal) < -0.15;
    return select(by_winding, -by_winding, opposes && primitive.material.two_sided != 0u);
}

fn shading_normal(material: Material, vertex_normal: vec3f, normal_sign: f32, face_normal: vec3f) -> vec3f {
    let length_squared = dot(vertex_normal, vertex_normal);
    let is_usable = IS_TRIANGLE && length_squared > 1e-12 && !is_flat_shaded(material);
    return select(face_normal, vertex_normal * (normal_sign * inverseSqrt(length_squared)), is_usable);
}

// A barycentric coordinate, over its change per pixel, is the distance in pixels to the opposite edge.
fn wire_coverage_at(point: Point, width: f32) -> f32 {
    let dx = point.dx.barycentric;
    let dy = point.dy.barycentric;
    let distances = point.at.barycentric / max(sqrt(dx * dx + dy * dy), vec3f(1e-30));
    let inside = 0.5 * width - min(distances.x, min(distances.y, distances.z));
    return select(f32(inside > 0.0), min(saturate(inside + 0.5), width), ANTIALIAS);
}
