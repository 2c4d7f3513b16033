// From a triangle and a place in the picture to the point that is seen there. For a pinhole in the hardware
// rasteriser, the interpolation of varyings does this instead.
// include surface/surface.wgsl
// include surface/beads.wgsl

// A face, a part of a line's band, or a point.
struct Triangle {
    instance: Instance,
    index: u32,  // in its instance
    // In the compute rasteriser, the faces of that instance which one chunk draws have consecutive ids.
    first_instance_id: u32,
    instance_ids: u32,
}

fn primitive_of(triangle: Triangle) -> Primitive {
    return Primitive(triangle.instance, material_of(triangle.instance), triangle.index >> triangle_bits(triangle.instance));
}

// Whether a triangle shows its front, given its winding in the picture.
fn shows_front(instance: Instance, counter_clockwise: bool) -> bool {
    return (counter_clockwise != MIRRORED_VIEW) != has_flag(instance, MIRRORED);
}

struct Corners {
    a: Vertex,
    b: Vertex,
    c: Vertex,
    clip: mat3x4f,
}

fn corners_of(triangle: Triangle, view: View) -> Corners {
    let instance = triangle.instance;
    // Where faces and edges are shaded together, nothing reads an edge's corners, and a CPU would pay for them.
    if HAS_BANDS && (HAS_LINES || !HAS_FACES) && is_among(instance, BANDS) {
        let band = band_of(triangle.index >> triangle_bits(instance), instance, view);
        if BENDS {
            return corners_at(band.start, band.end, band.start, view);
        }
        let first = 3u * (triangle.index % (1u << triangle_bits(instance)));
        let a = band_corner(band, first, instance, view);
        let b = band_corner(band, first + 1u, instance, view);
        let c = band_corner(band, first + 2u, instance, view);
        return Corners(a.vertex, b.vertex, c.vertex, mat3x4f(a.clip, b.clip, c.clip));
    }
    let at = triangle_indices(instance, triangle.index);
    var b = vertex_at(at.y, instance, view);
    var c = vertex_at(at.z, instance, view);
    b.barycentric = vec3f(0.0, 1.0, 0.0);
    c.barycentric = vec3f(0.0, 0.0, 1.0);
    return corners_at(vertex_at(at.x, instance, view), b, c, view);
}

fn corners_at(a: Vertex, b: Vertex, c: Vertex, view: View) -> Corners {
    return Corners(a, b, c, mat3x4f(clip_position(a, view), clip_position(b, view), clip_position(c, view)));
}

// The wedge of a face or a line behind a lens, given its corners in the camera's axes.
fn wedge_for(corners: mat3x3f, triangle: Triangle, view: View, key_scale: f32) -> Wedge {
    let instance = triangle.instance;
    var terms = view.key_from_nearness;
    var outline = vec4f();
    if HAS_BANDS {
        let band = band_of(triangle.index >> triangle_bits(instance), instance, view);
        outline = vec4f(1.0, band.shift, vec2f(band.is_joined)) * band.half_width;
        terms.y += max(band_lift(band, band.start.position, instance, view), band_lift(band, band.end.position, instance, view));
    }
    return wedge_of(corners, outline, instance, terms * key_scale);
}

// `place` is in pixels. With anti-aliasing it may be a pixel's centre, with a bit in `visible` for each sample
// that sees the triangle. The point then moves to where hardware would shade it: amid those samples, and those
// of `maybe_hidden` that the triangle covers behind something else.
fn point_seen_at(triangle: Triangle, view: View, place: vec2f, visible: u32, maybe_hidden: u32) -> Point {
    if HAS_EDGES && is_among(triangle.instance, EDGES) {
        var plain: Point;  // an edge is all of one colour, and in no other output
        plain.at.color = vec4f(1.0);
        return plain;
    }
    if HAS_BEADS && is_among(triangle.instance, BEADS) {
        return point_on_bead(triangle.index, triangle.instance, view, place + centroid_of(visible));
    }
    if HAS_SQUARES && is_among(triangle.instance, SQUARES) {
        let vertex = vertex_at(indices[triangle.instance.first_index + triangle.index], triangle.instance, view);
        return Point(vertex, Vertex(), Vertex(), toward_viewer(view, vertex.position), true);
    }
    let is_line = is_among(triangle.instance, LINES);
    let corners = corners_of(triangle, view);
    let at_place = areas_at(corners.clip, is_line, view, place);
    let slopes = mat2x3f(at_place[1], at_place[2]);
    var areas = at_place[0];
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
    plane.face_normal = select(plane.face_normal, toward_viewer(view, corners.a.position), is_line);
    var point = point_on(plane, barycentric.yz, dx.yz, dy.yz);
    if BENDS && !is_line && (!ANTIALIAS || visible == 0u) {
        // The corners of a vast triangle round a near point coarsely, so it is put back on its ray.
        let ray = ray_through(rays_of(view, vec2i(place)), place);
        let direction = (vec4f(ray.xy, 0.0, ray.z) * view.clip_from_relative).xyz;
        point.at.position = direction * (dot(direction, point.at.position) / dot(direction, direction));
    }
    return point;
}

// Three areas that, over their sum, are the barycentric coordinates; then their change over a pixel in x and in y.
// They are found in homogeneous coordinates, so they are perspective-correct, and right for triangles that cross
// the eye's plane.
fn areas_at(corners: mat3x4f, is_line: bool, view: View, place: vec2f) -> mat3x3f {
    if BENDS {
        let rays = rays_of(view, vec2i(place));
        let ray = ray_through(rays, place);
        return transpose(weights_from_ray(in_camera(corners), is_line)) * mat3x3f(ray, rays.dx, rays.dy);
    }
    let clip = transpose(corners);
    let pixel = vec2f(2.0, -2.0) / view.size;
    let ndc = place * pixel + vec2f(-1.0, 1.0);
    let x = clip[0] - ndc.x * clip[3];
    let y = clip[1] - ndc.y * clip[3];
    return mat3x3f(cross(x, y), cross(y, clip[3]) * pixel.x, cross(clip[3], x) * pixel.y);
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
