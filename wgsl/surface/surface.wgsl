// From a primitive and a point on it to the surface there, whichever rasteriser found the point.
// include surface/tangents.wgsl
// include shading/formulas.wgsl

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
    smooth_normal: vec3f,  // likewise, but before any normal map; a square is lit by this one
    face_normal: vec3f,  // likewise, but at right angles to the triangle
    is_front: bool,
    normal_sign: f32,  // -1 if the vertices' normals are for the side that is not seen
    normal_change: f32,  // over one pixel
    position_change: f32,  // over one pixel
    albedo: vec4f,  // the material's colour, times the vertices', times the texture's
    texture_color: vec3f,  // the last of those alone
    emission: vec3f,
    unoccluded: f32,  // the share of ambient light that its occlusion map leaves
    finish: Finish,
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
    if (HAS_FACES || HAS_BEADS) && (FLAT_SHADING || SHADOWS || OPPOSED_NORMALS) {
        surface.face_normal = unit(point.face_normal);
    }
    surface.is_front = point.is_front;
    surface.normal_sign = normal_sign_at(primitive, point, surface.face_normal);
    surface.normal = shading_normal(material, point.at.normal, surface.normal_sign, surface.face_normal);
    if HAS_SQUARES || HAS_BANDS {
        surface.normal = select(surface.normal, surface.face_normal, is_among(primitive.instance, SQUARES | BANDS));
    }
    surface.smooth_normal = surface.normal;
    if LIT_SQUARES && HAS_SQUARES && is_among(primitive.instance, SQUARES) {
        let is_facing = dot(point.at.normal, along_ray_to_eye(view, point.at.position)) > 0.0;
        surface.smooth_normal = unit_or(point.at.normal * sign_of(is_facing), surface.normal);
    }
    surface.normal_change = largest(abs(point.dx.normal) + abs(point.dy.normal));
    surface.position_change = largest(abs(point.dx.position) + abs(point.dy.position));

    let maps = material_for_maps(primitive);
    if HAS_NORMAL_TEXTURE && NORMALS && is_face(primitive) && is_given(maps.normal_texture) {
        let frame = tangent_frame(maps.normal_texture, point, surface.normal, surface.normal_sign);
        let tilt = 2.0 * sample_map(maps.normal_texture, footprint_of(point), false).xyz - 1.0;
        surface.normal = unit_or(frame * (tilt * vec3f(vec2f(material.normal_scale), 1.0)), surface.normal);
    }
    if WRITES_COLOR || CUSTOM_SURFACE {
        var texel = vec4f(1.0);
        if HAS_TEXTURE {
            texel = sample_texture(maps.texture, footprint_of(point), MOST_TAPS);
        }
        surface.albedo = material.color * vertex_color_at(point) * texel;
        surface.texture_color = texel.rgb;
        surface.emission = material.emissive;
        if HAS_EMISSIVE_TEXTURE && PBR {
            surface.emission *= sample_map(maps.emissive_texture, footprint_of(point), true).rgb;
        }
        if HAS_EMISSIVE_TEXTURE && !PBR {
            surface.emission *= sample_texture(maps.emissive_texture, footprint_of(point), MOST_TAPS).rgb;
        }
        if WIREFRAME && HAS_FACES {
            surface.wire_coverage = wire_coverage_at(point, material.wire_width);
        }
    }
    if LIGHTING {
        surface.unoccluded = 1.0;
        if HAS_OCCLUSION_TEXTURE {
            let share = sample_map(maps.occlusion_texture, footprint_of(point), false).r;
            surface.unoccluded = mix(1.0, share, material.occlusion_strength);
        }
        surface.finish = finish_at(primitive, point);
    }
    if CUSTOM_SURFACE && material.surface_call.formula != 0u {
        surface = with_surface_shader(surface, primitive, point, view);
    }
    return surface;
}

fn finish_at(primitive: Primitive, point: Point) -> Finish {
    let maps = material_for_maps(primitive);
    var finish = primitive.material.finish;
    if HAS_METALLIC_ROUGHNESS_TEXTURE {
        let texel = sample_map(maps.metallic_roughness_texture, footprint_of(point), false);
        finish.roughness *= texel.g;
        finish.metallic *= texel.b;
    }
    if HAS_TRANSMISSION_TEXTURE {
        finish.transmission *= sample_map(maps.transmission_texture, footprint_of(point), false).r;
    }
    if HAS_THICKNESS_TEXTURE {
        let thickness = sample_map(maps.thickness_texture, footprint_of(point), false).g;
        finish.transmission_color = pow(max(finish.transmission_color, vec3f(1e-30)), vec3f(thickness));
    }
    if HAS_SHEEN_TEXTURE {
        finish.sheen *= sample_map(maps.sheen_texture, footprint_of(point), true).rgb;
    }
    return finish;
}

fn with_surface_shader(before: Surface, primitive: Primitive, point: Point, view: View) -> Surface {
    let frame = tangent_frame(PLAIN_UVS, point, before.smooth_normal, before.normal_sign);
    let in = SurfaceInput(
        point.at.uvs.xy, point.at.uvs.zw, point.dx.uvs.xy, point.dy.uvs.xy,
        before.world_position, before.local_position, frame[2], frame[0], frame[1],
        unit(view.eye - before.position), before.distance, vertex_color_at(point), point.is_front,
    );
    formula_footprint = footprint_of(point);
    let given = SurfaceOutput(before.albedo.rgb, before.normal, before.emission, before.albedo.a);
    let out = custom_surface(primitive.material.surface_call, in, given);
    formula_footprint = Footprint();
    var surface = before;
    surface.albedo = vec4f(out.albedo, saturate(out.alpha));
    surface.normal = unit_or(out.normal, before.normal);
    surface.emission = out.emission;
    return surface;
}

fn is_face(primitive: Primitive) -> bool {
    return is_among(primitive.instance, FACES);
}

// The normal of what has none of its own. A lens may look in any direction, so its axis will not do.
fn toward_viewer(view: View, position: vec3f) -> vec3f {
    if BENDS {
        return -unit(position);
    }
    return -view.depth_from_relative.xyz;
}

// Whether alpha makes a hole at a point. A blended surface casts a shadow where it is at least half opaque.
fn is_cut_out(primitive: Primitive, point: Point, view: View) -> bool {
    var alpha = primitive.material.color.a * vertex_color_at(point).a;
    if HAS_TEXTURE {
        alpha *= sample_texture(material_for_maps(primitive).texture, footprint_of(point), 1.0).a;
    }
    if CUSTOM_SURFACE && primitive.material.surface_call.formula != 0u {
        alpha = surface_at(primitive, point, view).albedo.a;
    }
    if TRANSMISSION && SHADOW_PASS && BLENDED {
        let finish = finish_at(primitive, point);
        alpha = counted_alpha(primitive, alpha) * (1.0 - finish.transmission * (1.0 - finish.metallic));
    }
    // An alpha of just one half is common, and interpolation may round it down.
    return alpha < select(primitive.instance.alpha_cutoff, 0.4999, SHADOW_PASS && BLENDED);
}

// Glass is blended whatever its material's `alpha` mode, so here that mode is applied to an alpha.
fn counted_alpha(primitive: Primitive, alpha: f32) -> f32 {
    let cutoff = primitive.instance.alpha_cutoff;
    return select(f32(alpha >= cutoff), alpha, primitive.material.blends_alpha != 0u);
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
    let is_usable = length_squared > 1e-12 && !is_flat_shaded(material);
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
