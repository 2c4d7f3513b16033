// The colour of a point on a triangle, however the point was found.
// include lights.wgsl
// include texture.wgsl
// include pixel.wgsl

// The weights of a triangle's corners at a point, and their change over one pixel.
struct Barycentric {
    weights: vec3f,
    dx: vec3f,
    dy: vec3f,
}

struct Surface {
    position: vec3f,  // relative
    normal: vec3f,  // interpolated: neither unit length nor turned to the viewer
    bend: f32,  // the normal's change over one pixel
    stride: f32,  // the position's
    plane: vec3f,  // the triangle's unit normal on the side that is seen
    side: f32,  // 1 if `normal` is for the side that is seen, -1 if for the other
    color: vec4f,
    footprint: Footprint,
    barycentric: Barycentric,
}

// Few scenes need a triangle's own normal. In the others it merely stands in for a normal of no length,
// which the direction to the viewer does as well.
fn plane_normal(across: vec3f, view: View) -> vec3f {
    if FACETED || SHADOWS || TURNED_NORMALS {
        return unit(across);
    }
    return -view.depth_from_relative.xyz;
}

fn change_of(dx: vec3f, dy: vec3f) -> f32 {
    return largest(abs(dx) + abs(dy));
}

// The mesh's own normal, stretched with its node as an edge would be. Unlike the shading normal, it stays on
// the same side of its triangle under any stretch.
fn stretched_normal(instance: Instance, normal: vec3f) -> vec3f {
    let axes = mat3x3f(instance.x_axis, instance.y_axis, instance.z_axis);
    return unit(axes * (normal * axes));
}

// A two-sided surface is lit on the side that is seen, even if its normals oppose its winding. Normals that
// merely lie along it, as those of grass do, are left alone: rounding would turn them from pixel to pixel.
fn side_of_normals(material: Material, surface: Surface, stretched: vec3f) -> f32 {
    let opposes = surface.side * dot(stretched, surface.plane) < -0.15;
    return select(surface.side, -surface.side, TURNED_NORMALS && material.two_sided != 0u && opposes);
}

fn shading_normal(material: Material, normal: vec3f, surface: Surface) -> vec3f {
    let length_squared = dot(normal, normal);
    let usable = length_squared > 1e-12 && !(FACETED && material.faceted != 0u);
    return select(surface.plane, normal * (surface.side * inverseSqrt(length_squared)), usable);
}

fn receiver_of(material: Material, surface: Surface) -> Receiver {
    let turn_across_picture = surface.bend * image_size.y;
    let curved = select(saturate(16.0 * turn_across_picture), 0.0, FACETED && material.faceted != 0u);
    // A nearly flat surface has a vast radius, and must not be lifted out of other things' shadows.
    let radius = curved * surface.stride / max(surface.bend, 2.0 / image_size.y);
    return Receiver(surface.position, surface.plane, shading_normal(material, surface.normal, surface), curved, radius);
}

fn alpha_at(material: Material, vertex_alpha: f32, footprint: Footprint) -> f32 {
    var alpha = material.color.a * vertex_alpha;
    if TEXTURES {
        alpha *= filtered(material.base_image, footprint, 1.0).a;
    }
    return alpha;
}

// Per-vertex lighting worked out at a pixel: the three corners are lit, with the pixel's own shadows.
fn lit_at_corners(material: Material, view: View, instance: Instance, triangle: u32, surface: Surface) -> Reflected {
    let at = triangle_indices(instance, triangle);
    let receiver = receiver_of(material, surface);
    var sum = Reflected();
    for (var k = 0; k < 3; k++) {
        let corner = corner_at(at[k], instance, view);
        let n = shading_normal(material, corner.normal, surface);
        let albedo = material.color.rgb * corner.color.rgb;
        let light = all_reflected(material, view, corner.position, n, albedo, receiver, SHADOWS);
        sum = with_light(sum, light, vec3f(surface.barycentric.weights[k]));
    }
    return sum;
}

fn wire_coverage(barycentric: Barycentric, width: f32) -> f32 {
    let slopes = sqrt(barycentric.dx * barycentric.dx + barycentric.dy * barycentric.dy);
    let distances = barycentric.weights / max(slopes, vec3f(1e-30));
    let inside = 0.5 * width - min(distances.x, min(distances.y, distances.z));
    return select(f32(inside > 0.0), min(saturate(inside + 0.5), width), ANTIALIAS);
}

// Colour in the scene's colour space, and albedo's alpha. `from_vertices` is for per-vertex materials.
// `unlit` is for points and lines, which show albedo plus emission, as glTF has it.
fn shaded(material: Material, view: View, surface: Surface, from_vertices: Reflected, unlit: bool) -> vec4f {
    var texel = vec4f(1.0);
    if TEXTURES {
        texel = filtered(material.base_image, surface.footprint, MOST_TAPS);
    }
    var emissive = material.emissive;
    if EMISSIVE_TEXTURES {
        emissive *= filtered(material.emissive_image, surface.footprint, MOST_TAPS).rgb;
    }
    let albedo = material.color * surface.color * texel;
    var color = albedo + vec4f(select(vec3f(), emissive, unlit), 0.0);
    if !unlit && !(UNLIT_MATERIALS && material.model == MODEL_UNLIT) {
        var light = Reflected(from_vertices.diffuse * texel.rgb, from_vertices.specular);
        if !PER_VERTEX || material.per_vertex == 0u {
            let receiver = receiver_of(material, surface);
            light = all_reflected(material, view, surface.position, receiver.normal, albedo.rgb, receiver, SHADOWS);
        }
        let ambient = material.ambient * select(vec3f(1.0), albedo.rgb, material.ambient_albedo != 0u);
        color = vec4f(ambient + emissive + light.diffuse + light.specular, albedo.a);
    }
    if WIREFRAME && !unlit {
        let share = material.wire_color.a * wire_coverage(surface.barycentric, material.wire_width);
        let alpha = mix(color.a, 1.0, share);
        let beneath = select(1.0, color.a, BLENDED);
        let wire_share = share / max(mix(beneath, 1.0, share), 1e-30);
        color = vec4f(mix(saturate(color.rgb), material.wire_color.rgb, wire_share), alpha);
    }
    return color;
}
