// From a triangle and a place in the picture to the point that is seen there. In the hardware rasteriser, the
// interpolation of varyings does this.
// include compute/visibility.wgsl
// include surface/squares_and_bands.wgsl

struct Corners {
    a: Vertex,
    b: Vertex,
    c: Vertex,
    clip: mat3x4f,
}

fn corners_of(triangle: Triangle, view: View) -> Corners {
    let instance = triangle.instance;
    if HAS_LINES && triangle.is_line {
        let a = band_corner(3u * triangle.index, instance, view);
        let b = band_corner(3u * triangle.index + 1u, instance, view);
        let c = band_corner(3u * triangle.index + 2u, instance, view);
        return Corners(a.vertex, b.vertex, c.vertex, mat3x4f(a.clip, b.clip, c.clip));
    }
    let at = triangle_indices(instance, triangle.index);
    let a = vertex_at(at.x, instance, view);
    let b = vertex_at(at.y, instance, view);
    let c = vertex_at(at.z, instance, view);
    return Corners(a, b, c, mat3x4f(clip_position(a, view), clip_position(b, view), clip_position(c, view)));
}

// `place` is in pixels. With anti-aliasing it may be a pixel's centre, with a bit in `visible` for each sample
// that sees the triangle. The point then moves to where hardware would shade it: amid those samples, and those
// of `maybe_hidden` that the triangle covers behind something else.
fn point_seen_at(triangle: Triangle, view: View, place: vec2f, visible: u32, maybe_hidden: u32) -> Point {
    let toward_viewer = -view.depth_from_relative.xyz;
    if HAS_POINTS && triangle.is_point {
        let vertex = vertex_at(indices[triangle.instance.first_index + triangle.index], triangle.instance, view);
        return Point(vertex, Vertex(), Vertex(), toward_viewer, true);
    }
    let corners = corners_of(triangle, view);
    let clip = transpose(corners.clip);
    let pixel = vec2f(2.0, -2.0) / view.size;
    let ndc = place * pixel + vec2f(-1.0, 1.0);
    let x = clip[0] - ndc.x * clip[3];
    let y = clip[1] - ndc.y * clip[3];
    // These areas, over their sum, are the barycentric coordinates. They are found in homogeneous coordinates,
    // so they are perspective-correct, and right for triangles that cross the eye's plane.
    var areas = cross(x, y);
    let slopes = mat2x3f(cross(y, clip[3]) * pixel.x, cross(clip[3], x) * pixel.y);
    if ANTIALIAS && visible != 0u {
        areas += slopes * centroid_of(visible | (maybe_hidden & samples_inside(areas, slopes)));
    }
    let area = dot(areas, vec3f(1.0));
    let exact = areas * (1.0 / area);
    let rates = slopes * (1.0 / area);
    let dx = rates[0] - exact * dot(rates[0], vec3f(1.0));
    let dy = rates[1] - exact * dot(rates[1], vec3f(1.0));

    // Snapping to the sub-pixel grid can put a sample just outside a triangle, which may be edge-on.
    let inside = select(vec3f(1.0), max(exact, vec3f()), is_finite(exact));
    let barycentric = inside / max(dot(inside, vec3f(1.0)), 1e-30);
    var plane = plane_of(corners.a, corners.b, corners.c, triangle.instance, area >= 0.0);
    plane.face_normal = select(plane.face_normal, toward_viewer, triangle.is_line);
    return point_on(plane, barycentric.yz, dx.yz, dy.yz);
}

// The samples of a pixel that lie inside a triangle, given the areas at its centre and their slopes.
fn samples_inside(areas: vec3f, slopes: mat2x3f) -> u32 {
    let at_samples = mat3x4f(vec4f(1.0), SAMPLES_X, SAMPLES_Y) * transpose(mat3x3f(areas, slopes[0], slopes[1]));
    let least = min(at_samples[0], min(at_samples[1], at_samples[2]));
    let most = max(at_samples[0], max(at_samples[1], at_samples[2]));
    return coverage_of((least > vec4f()) | (most < vec4f()));
}

// The triangle's plane, with its origin at the first vertex and its axes along the edges from there.
fn plane_of(a: Vertex, b: Vertex, c: Vertex, instance: Instance, counter_clockwise: bool) -> TrianglePlane {
    var plane = TrianglePlane(a, weighted_sum(b, 1.0, a, -1.0), weighted_sum(c, 1.0, a, -1.0), vec3f(), true);
    plane.origin.barycentric = vec3f(1.0, 0.0, 0.0);
    plane.u.barycentric = vec3f(-1.0, 1.0, 0.0);
    plane.v.barycentric = vec3f(-1.0, 0.0, 1.0);
    // Rounding may turn an edge-on triangle over, but a side that is culled cannot be the one that is seen.
    plane.is_front = select(
        shows_front(instance, counter_clockwise),
        has_flag(instance, CULL_BACK),
        has_flag(instance, CULL_BACK | CULL_FRONT),
    );
    let faces_viewer = plane.is_front != has_flag(instance, MIRRORED);
    plane.face_normal = cross(plane.u.position, plane.v.position) * sign_of(faces_viewer);
    return plane;
}
