// From a fragment's varyings to a primitive and a point on it.
// include hardware/varyings.wgsl
// include common/samples.wgsl

struct Fragment {
    view: View,
    primitive: Primitive,
    point: Point,
    coverage: u32,  // a bit for each sample that is left after culling and alpha
}

fn fragment_of(in: Varyings, front_facing: bool, covered: u32) -> Fragment {
    load_uniforms();
    let view = unpack_view(in);
    let primitive = unpack_primitive(in, view);
    let at_centre = 1.0 / in.position_and_w.w;
    let inverse_w = vec3f(at_centre, dpdx(at_centre), dpdy(at_centre));
    let is_front = front_facing != has_flag(primitive.instance, MIRRORED);
    let plane = plane_through(unpack_vertex(in), inverse_w, is_front);

    var coverage = covered;
    if CUTOUT {
        for (var sample = 0u; sample < select(1u, 4u, ANTIALIAS); sample++) {
            if is_cut_out(primitive, point_amid(1u << sample, plane, inverse_w), view) {
                coverage &= ~(1u << sample);
            }
        }
    }
    if CULL_IN_SHADER && is_culled(primitive.instance, is_front) {
        coverage = 0u;
    }
    return Fragment(view, primitive, point_amid(coverage, plane, inverse_w), coverage);
}

// The triangle's plane, with its origin at the pixel's centre and its axes along the picture's. `inverse_w` is
// 1 / w there, and its derivatives. An attribute over w is linear in the picture, so its derivatives are exact
// however steeply the triangle is seen.
fn plane_through(centre: Vertex, inverse_w: vec3f, is_front: bool) -> TrianglePlane {
    let over_w = weighted_sum(centre, inverse_w.x, Vertex(), 0.0);
    let u = weighted_sum(vertex_derivative(over_w, false), 1.0, centre, -inverse_w.y);
    let v = weighted_sum(vertex_derivative(over_w, true), 1.0, centre, -inverse_w.z);
    return TrianglePlane(centre, u, v, cross(v.position, u.position) * sign_of(!MIRRORED_VIEW), is_front);
}

// The point amid some of the pixel's samples. Drivers' own centroid interpolation differs from one to the next.
fn point_amid(coverage: u32, plane: TrianglePlane, inverse_w: vec3f) -> Point {
    if !ANTIALIAS {
        let w = 1.0 / inverse_w.x;
        var centre = point_on(plane, vec2f(), vec2f(w, 0.0), vec2f(0.0, w));
        centre.at = plane.origin;  // so that no derivative is taken where nothing else needs it
        return centre;
    }
    let offset = centroid_of(coverage);
    let w = 1.0 / dot(inverse_w, vec3f(1.0, offset));
    let at = offset * w;
    return point_on(plane, at, (vec2f(1.0, 0.0) - at * inverse_w.y) * w, (vec2f(0.0, 1.0) - at * inverse_w.z) * w);
}

fn vertex_derivative(vertex: Vertex, in_y: bool) -> Vertex {
    let light = transpose(vertex.light);
    return Vertex(
        derivative(vertex.position.xyzz, in_y).xyz,
        derivative(vertex.local_position.xyzz, in_y).xyz,
        derivative(vertex.normal.xyzz, in_y).xyz,
        derivative(vertex.tangent, in_y),
        derivative(vertex.color, in_y),
        derivative(vertex.uvs, in_y),
        derivative(vertex.barycentric.xyzz, in_y).xyz,
        transpose(mat3x4f(derivative(light[0], in_y), derivative(light[1], in_y), derivative(light[2], in_y))),
    );
}

fn derivative(value: vec4f, in_y: bool) -> vec4f {
    return select(dpdx(value), dpdy(value), in_y);
}
