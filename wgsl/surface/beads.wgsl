// Points with a radius: spheres and discs. They are not made of triangles: each sample's ray is tested against them,
// in the local space of their node.
// include surface/squares_and_bands.wgsl
// include lens/bounds.wgsl

struct Bead {
    centre: vec3f,  // x, y and w of clip space; without perspective, z in place of w
    to_clip: mat3x3f,  // the same of an offset from the centre
    to_local: mat3x3f,
    radius: f32,
    normal: vec3f,  // of a disc, and zeros for a sphere
    key_terms: vec2f,  // with perspective: z of clip space at the centre, and its change with w
    is_orthographic: bool,
}

fn inverse_of(matrix: mat3x3f) -> mat3x3f {
    let scale = 1.0 / vec3f(largest(matrix[0]), largest(matrix[1]), largest(matrix[2]));
    let m = mat3x3f(matrix[0] * scale.x, matrix[1] * scale.y, matrix[2] * scale.z);
    let factors = scale / dot(m[0], cross(m[1], m[2]));
    return transpose(mat3x3f(cross(m[1], m[2]) * factors.x, cross(m[2], m[0]) * factors.y, cross(m[0], m[1]) * factors.z));
}

fn bead_of(point: u32, instance: Instance, view: View) -> Bead {
    let pose = pose_at(indices[instance.first_index + point], instance, view);
    let rows = transpose(view.clip_from_relative);
    let is_flat = all(rows[3].xyz == vec3f());  // a far lamp's view has perspective, but not from its origin
    let clip = transpose(mat3x4f(rows[0], rows[1], select(rows[3], rows[2], is_flat)));
    let local = relative_from_local(instance, view);
    let to_clip = mat3x3f(clip[0], clip[1], clip[2]) * mat3x3f(local[0], local[1], local[2]);
    let centre = vec4f(local * vec4f(pose.position, 1.0), 1.0);
    let direction = unit(pose.normal);
    return Bead(
        clip * centre,
        to_clip,
        inverse_of(to_clip),
        dot(direction, pose.normal),
        select(vec3f(), direction, is_among(instance, DISCS)),
        vec2f(dot(rows[2], centre), dot(rows[2].xyz, rows[3].xyz) / dot(rows[3].xyz, rows[3].xyz)),
        is_flat,
    );
}

// The rays of a pixel, in the axes of `Bead.centre`.
fn rays_at(view: View, pixel: vec2i) -> PixelRays {
    if BENDS {
        return rays_of(view, pixel);
    }
    let step = vec2f(2.0, -2.0) / image_size;
    let ndc = (vec2f(pixel) + 0.5) * step + vec2f(-1.0, 1.0);
    return PixelRays(vec4f(ndc, 1.0, 1.0), vec3f(step.x, 0.0, 0.0), vec3f(0.0, step.y, 0.0));
}

struct BeadHit {
    is_hit: bool,
    offset: vec3f,  // from the centre, in radii
    is_front: bool,
    depth_key: f32,
    far_key: f32,  // where the ray leaves
}

// What a ray meets that passes `place` pixels from its pixel's centre. If it just misses, it is taken to graze.
fn bead_hit(bead: Bead, rays: PixelRays, place: vec2f) -> BeadHit {
    let ray = rays.centre.xyz + rays.dx * place.x + rays.dy * place.y;
    // The ray is followed from beside the bead, at `start` times its length, since the eye may be very far away.
    let start = select(bead.centre.z, dot(bead.centre, ray) / dot(ray, ray), BENDS);
    let beside = select(ray * start, vec3f(ray.xy, start), bead.is_orthographic);
    let origin = bead.to_local * (beside - bead.centre) / bead.radius;
    let way = bead.to_local * select(ray, vec3f(0.0, 0.0, -1.0), bead.is_orthographic) / bead.radius;
    let speed = inverseSqrt(dot(way, way));
    let direction = way * speed;
    // This is where it meets a disc, or passes nearest a sphere's centre. The usual quadratic would round too coarsely.
    let is_disc = (FORMS & DISCS) != 0u && any(bead.normal != vec3f());
    let facing = select(direction, bead.normal, is_disc);
    let middle = -dot(origin, facing) / dot(direction, facing);
    let nearest = origin + direction * middle;
    let room = 1.0 - dot(nearest, nearest);
    let half_chord = select(sqrt(max(room, 0.0)), 0.0, is_disc);

    let ends = (middle + vec2f(-half_chord, half_chord)) * speed;
    let z = bead.key_terms.x + bead.key_terms.y * (start - bead.centre.z + ends);
    let keys = select(z / (start + ends), start - ends, bead.is_orthographic);
    let shows = (vec2(bead.is_orthographic) | (start + ends > vec2f())) & (keys >= vec2f()) & (keys <= vec2f(1.0));
    return BeadHit(
        room >= 0.0 && any(shows) && rays.centre.w > 0.0,
        nearest + direction * select(half_chord, -half_chord, shows.x),
        select(shows.x, dot(direction, facing) < 0.0, is_disc),
        select(keys.y, keys.x, shows.x),
        keys.y,
    );
}

// The samples of a pixel that see a bead, and CENTRE_BIT.
fn bead_coverage(bead: Bead, rays: PixelRays) -> u32 {
    let samples = vec4(
        bead_hit(bead, rays, centroid_of(1u)).is_hit, bead_hit(bead, rays, centroid_of(2u)).is_hit,
        bead_hit(bead, rays, centroid_of(4u)).is_hit, bead_hit(bead, rays, centroid_of(8u)).is_hit,
    );
    return coverage_of(samples) | select(0u, CENTRE_BIT, bead_hit(bead, rays, vec2f()).is_hit);
}

fn point_on_bead(point: u32, instance: Instance, view: View, place: vec2f) -> Point {
    let bead = bead_of(point, instance, view);
    let hit = bead_hit(bead, rays_at(view, vec2i(place)), fract(place) - 0.5);
    var vertex = vertex_at(indices[instance.first_index + point], instance, view);
    vertex.position += relative_from_local(instance, view) * vec4f(hit.offset * bead.radius, 0.0);
    vertex.local_position += hit.offset * bead.radius;
    vertex.normal = select(turned_normal(hit.offset, instance), vertex.normal, is_among(instance, DISCS));
    return Point(vertex, Vertex(), Vertex(), vertex.normal * sign_of(hit.is_front), hit.is_front);
}

// The pixels that may have a sample on a bead.
fn box_round(bead: Bead, view: View) -> PixelBox {
    let axes = transpose(bead.to_clip) * bead.radius;  // what a step of one radius adds to x, to y and to w, at most
    if !(bead.radius > 0.0 && is_finite(bead.centre) && is_finite(bead.to_local[0])) {
        return PixelBox(vec2i(), vec2i(-1), true);
    }
    if BENDS {
        return box_through_lens(bead.centre, bead.radius * greatest_stretch(bead.to_clip), view);
    }
    // The planes through the eye that touch the sphere, as offsets from its centre in the picture.
    let w = select(bead.centre.z, 1.0, bead.is_orthographic);
    let centre = bead.centre.xy / w;
    let along = select(axes[2] / w, vec3f(), bead.is_orthographic);
    let sideways = mat2x3f(axes[0] / w - centre.x * along, axes[1] / w - centre.y * along);
    let clearance = 1.0 - dot(along, along);
    let lean = along * sideways;
    let half = sqrt(lean * lean + clearance * vec2f(dot(sideways[0], sideways[0]), dot(sideways[1], sideways[1])));
    let middle = ((centre - lean / clearance) * vec2f(0.5, -0.5) + 0.5) * image_size - 0.5;
    let reach = 0.5 * half / clearance * image_size + select(0.01, 0.385, ANTIALIAS);
    // One that crosses the eye's plane may be anywhere in the picture, and one that lies behind it nowhere.
    let is_ahead = w > 0.0 && clearance > 1e-4;
    let whole = select(vec2f(-1.0), image_size, !(clearance > 1e-4));
    let low = select(vec2f(), clamp(ceil(middle - reach), vec2f(), image_size), is_ahead);
    let high = clamp(select(whole, floor(middle + reach), is_ahead), vec2f(-1.0), image_size - 1.0);
    return PixelBox(vec2i(low), vec2i(high), true);
}

// No less than the most by which a matrix lengthens a vector, and just that if its columns are at right angles.
fn greatest_stretch(matrix: mat3x3f) -> f32 {
    let products = transpose(matrix) * matrix;
    return sqrt(largest(abs(products[0]) + abs(products[1]) + abs(products[2])));
}

// The box of a triangle that hides a sphere from the eye.
fn box_through_lens(centre: vec3f, radius: f32, view: View) -> PixelBox {
    let forward = unit(centre);
    let sine = radius / dot(forward, centre);
    let right = unit(cross(forward, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(forward.x) > 0.7)));
    let down = cross(forward, right);
    let tangent = sine * inverseSqrt(1.0 - sine * sine);
    let foot = forward + down * tangent;
    let half_side = right * (1.7320509 * tangent);
    let corners = mat3x3f(foot + half_side, foot - half_side, forward - down * (2.0 * tangent));
    let sides = mat3x4f(
        with_slack(side_through(corners[1], corners[2])),
        with_slack(side_through(corners[2], corners[0])),
        with_slack(side_through(corners[0], corners[1])),
    );
    let wedge = Wedge(sides, vec4f(), vec4f(), true);
    var box = PixelBox(vec2i(), vec2i(image_size) - 1, true);
    if sine < 0.99 {
        box = projected_box(corners, wedge, lens_of(view));
    }
    if !box.is_found {
        box = narrowed(box, wedge, view);
    }
    return box;
}
