// Which pixels see a triangle or a line through a lens.
//
// Straight edges bend in such a picture, but from the eye a triangle still fills a wedge between three planes. So
// each pixel's own ray is tested against those. All here is in the camera's axes.
// include common/scene.wgsl
// include common/samples.wgsl

// In radians. A side is moved this far, which is more than rounding moves it.
const SLACK = 4e-7;
const CENTRE_BIT = 16u;  // follows those of the four samples

// The ray through a pixel's centre as its table has it, and its change over a pixel in x and in y.
struct PixelRays {
    centre: vec4f,
    dx: vec3f,
    dy: vec3f,
}

fn rays_of(view: View, pixel: vec2i) -> PixelRays {
    let centre = ray_at(view, pixel);
    let next = mat2x3f(ray_at(view, pixel + vec2i(1, 0)).xyz, ray_at(view, pixel + vec2i(0, 1)).xyz);
    return PixelRays(centre, next[0] - centre.xyz, next[1] - centre.xyz);
}

// The ray through any place in that pixel.
fn ray_through(rays: PixelRays, place: vec2f) -> vec3f {
    let offset = fract(place) - 0.5;
    return rays.centre.xyz + rays.dx * offset.x + rays.dy * offset.y;
}

fn in_camera(clip: mat3x4f) -> mat3x3f {
    return mat3x3f(clip[0].xyw, clip[1].xyw, clip[2].xyw);
}

// The columns, each dotted with a ray, are in proportion to the corners' weights where it meets the primitive. They
// are positive on a triangle that is seen counter-clockwise. A line's corners are its start, its end, and its start.
fn weights_from_ray(corners: mat3x3f, is_line: bool) -> mat3x3f {
    let a = corners[0];
    let b = corners[1];
    let c = corners[2];
    if is_line {
        let across = side_through(a, b).xyz;
        return mat3x3f(cross(b, across), cross(across, a), vec3f());
    }
    return mat3x3f(cross(c - b, b), cross(a - c, c), cross(b - a, a));
}

// The unit normal of the plane through the eye, p and q, and then 1 or -1. Both are exactly reversed if p and q
// change places. The plane is found from the nearer of the two, where it must be the more precise.
fn side_through(p: vec3f, q: vec3f) -> vec4f {
    let by_place = p.x < q.x || (p.x == q.x && (p.y < q.y || (p.y == q.y && p.z < q.z)));
    let ordered = select(largest(p) < largest(q), by_place, largest(p) == largest(q));
    let near = select(q, p, ordered);
    let along = select(p, q, ordered) - near;
    return vec4f(unit(cross(near * (1.0 / largest(near)), along)), 1.0) * sign_of(ordered);
}

struct Wedge {
    // A ray from the table is inside where it has no negative product with any column. For a line, the first is the
    // plane that the line lies in, and the others are through its ends.
    sides: mat3x4f,
    depth_key: vec4f,  // along a ray it is dot(depth_key, (ray, 1))
    // In pixels, for a line: half its width, its shift as in Band, and the radii that round its start and its end.
    outline: vec4f,
    is_seen: bool,  // if not, it is culled, edge-on, or not finite
}

// `terms` are as the view's `key_from_nearness`.
fn wedge_of(corners: mat3x3f, outline: vec4f, instance: Instance, terms: vec2f) -> Wedge {
    let a = corners[0];
    let b = corners[1];
    let c = corners[2];
    let third = side_through(a, b);
    var wedge: Wedge;
    var normal: vec3f;
    var counter_clockwise = false;
    if HAS_BANDS {
        let ends = weights_from_ray(corners, true);
        wedge.sides = mat3x4f(vec4f(third.xyz, 0.0), vec4f(unit(ends[0]), 0.0), vec4f(unit(ends[1]), 0.0));
        wedge.outline = outline;
        normal = unit(cross(b - a, third.xyz));
    } else {
        normal = cross(unit(b - a), unit(c - a));
        counter_clockwise = dot(normal, a) < 0.0;
        let inward = sign_of(!counter_clockwise);
        let first = side_through(b, c) * inward;
        let second = side_through(c, a) * inward;
        wedge.sides = mat3x4f(with_slack(first), with_slack(second), with_slack(third * inward));
    }
    let height = dot(normal, a);
    wedge.depth_key = vec4f(normal * (terms.y / height), terms.x);
    let is_front = counter_clockwise != has_flag(instance, MIRRORED);
    let is_edge_on = abs(height) <= 1e-7 * largest(normal) * largest(a);
    wedge.is_seen = is_finite(a + b + c) && !is_edge_on && !is_culled(instance, is_front) && (!HAS_BANDS || outline.x > 0.0);
    return wedge;
}

// Opaque neighbours overlap, so that no ray slips between them. Blended ones must not, so one yields to the other.
fn with_slack(side: vec4f) -> vec4f {
    return vec4f(side.xyz, SLACK * select(1.0, side.w, BLENDED));
}

// Negative for those of four rays that miss a line, given their products with its sides, and the change in those.
fn within_outline(outline: vec4f, products: mat3x4f, per_pixel: vec3f) -> vec4f {
    // The 1 / 512 gives a ray that lies exactly on the band's border to one side only.
    let across = products[0] / per_pixel.x + (1.0 / 512.0 - outline.y);
    let before = max(-products[2], vec4f()) / per_pixel.z;
    let after = max(-products[1], vec4f()) / per_pixel.y;
    let room = outline.x * outline.x - across * across - before * before - after * after;
    return min(room, min(outline.z - before, outline.w - after));
}

// How many pixels from a line its outline reaches.
fn reach_of(wedge: Wedge) -> f32 {
    return wedge.outline.x + abs(wedge.outline.y);
}

struct Hit {
    inside: u32,  // a coverage, and CENTRE_BIT
    depth_key: vec3f,  // at the pixel's centre, and its change over a pixel in x and y
}

fn hit_at(wedge: Wedge, view: View, pixel: vec2i) -> Hit {
    var rays = PixelRays(ray_at(view, pixel), vec3f(), vec3f());
    if ANTIALIAS || BLENDED || HAS_BANDS {
        rays = rays_of(view, pixel);
    }
    var at_centre = rays.centre * wedge.sides;
    let dx = vec4f(rays.dx, 0.0) * wedge.sides;
    let dy = vec4f(rays.dy, 0.0) * wedge.sides;
    var at_samples = mat3x4f(vec4f(1.0), SAMPLES_X, SAMPLES_Y) * transpose(mat3x3f(at_centre, dx, dy));
    if HAS_BANDS {
        let per_pixel = sqrt(dx * dx + dy * dy);
        at_samples[0] = within_outline(wedge.outline, at_samples, per_pixel);
        at_centre.x = within_outline(wedge.outline, mat3x4f(at_centre.xxxx, at_centre.yyyy, at_centre.zzzz), per_pixel).x;
        at_samples = mat3x4f(at_samples[0], at_samples[0], at_samples[0]);
        at_centre = at_centre.xxx;
    }
    let samples = coverage_of(min(at_samples[0], min(at_samples[1], at_samples[2])) >= vec4f());
    let inside = samples | select(0u, CENTRE_BIT, all(at_centre >= vec3f()));
    let depth_key = wedge.depth_key.xyz * mat3x3f(rays.centre.xyz, rays.dx, rays.dy);
    return Hit(select(0u, inside, rays.centre.w > 0.0), depth_key + vec3f(wedge.depth_key.w, 0.0, 0.0));
}
