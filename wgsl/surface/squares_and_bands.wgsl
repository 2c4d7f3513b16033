// The shapes of points and lines in the picture: a point is a square, and a line is a band of two triangles.
// include surface/vertex.wgsl
// include lens/model.wgsl

// A square or a band is flat in the picture, so a surface that it lies on would bury the half that is uphill. Its
// depth key is lifted by enough to clear a slope of this much, which is 72 degrees. Its outputs stay where it is.
const CLEARED_SLOPE = 3.0;

// What z of clip space gains for something that reaches so many pixels from where it lies.
fn lift_for(reach: f32, view: View) -> f32 {
    return CLEARED_SLOPE * reach * view.key_per_pixel;
}

// Nothing crosses the near or the far plane, and what is close to the near one keeps its order.
fn lifted(z: f32, lift: f32, at_near_plane: f32) -> f32 {
    return select(z, z + clamp(0.5 * (at_near_plane - z), 0.0, lift), z >= 0.0);
}

// The six corners of two triangles that make a square from (0, 0) to (1, 1).
fn square_corner(number: u32) -> vec2u {
    return (vec2u(0x32u, 0x2cu) >> vec2u(number % 6u)) & vec2u(1u);
}

// Where a point lands in a pinhole's clip space, with w below 0 if it is not seen. `key_scale` multiplies the depth
// key behind a lens; a pinhole's is in `clip` already.
fn square_middle(clip: vec4f, size: f32, view: View, key_scale: f32) -> vec4f {
    let lift = lift_for(0.5 * size, view) * key_scale;
    if !BENDS {
        return vec4f(clip.xy, lifted(clip.z, lift, clip.w * key_scale), clip.w);
    }
    let lens = lens_of(view);
    let direction = unit(clip.xyw);
    let ndc = pixel_of(lens, direction) / image_size * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0);
    let ray_lengths = select(dot(direction, clip.xyw), clip.w, LENS_MODEL == OPENCV);
    let key = dot(view.key_from_nearness * key_scale, vec2f(1.0, 1.0 / ray_lengths));
    let is_ahead = direction.z >= lens.widest_cosine && ray_lengths > 0.0;
    return vec4f(ndc, lifted(key, lift / ray_lengths, key_scale), sign_of(is_ahead));
}

// The top left corner of a point's square, in pixels. It is moved onto a whole pixel, so that the square is
// exactly as wide as asked.
fn square_start(middle: vec4f, size: f32) -> vec2f {
    let centre = (middle.xy / middle.w * vec2f(0.5, -0.5) + 0.5) * image_size;
    return ceil(centre - 0.5 * size - 0.502);
}

// A band has two triangles. A joined one has six more: a fan of three at each end, which rounds the joint.
fn triangle_bits(instance: Instance) -> u32 {
    return select(u32(is_among(instance, BANDS)), 3u, is_among(instance, JOINED_BANDS));
}

// A line's start and end. An edge has two more: the far corners of the faces on its sides. A joined line has
// instead the vertices that come before and after it, or its own ends again.
fn line_indices(line: u32, instance: Instance) -> vec4u {
    let has_four = is_among(instance, EDGES | JOINED_BANDS);
    let first = instance.first_index + select(2u, 4u, has_four) * line;
    var at = vec4u(indices[first], indices[first + 1u], 0u, 0u);
    if HAS_EDGES || HAS_JOINTS {
        at = select(at.xyxy, vec4u(at.xy, indices[first + 2u], indices[first + 3u]), has_four);
    }
    return at;
}

// An edge that runs toward its lesser index is a crease or a border. Any other shows only as a silhouette.
fn is_smooth_edge(at: vec4u) -> bool {
    return at.x < at.y;
}

// For an edge whose faces both lie to one side of it, as they do on a silhouette, 1 if that is the left of the
// picture's clip space and -1 if it is the right. Otherwise 0. `matrix` is from local space to x, y and w there.
fn side_of_faces(at: vec4u, matrix: mat4x3f, instance: Instance, view: View) -> f32 {
    let start = pose_at(at.x, instance, view).position;
    let along = matrix * vec4f(pose_at(at.y, instance, view).position - start, 0.0);
    let across = cross(unit(matrix * vec4f(start, 1.0)), unit(along)) * matrix;
    let sides = across.xyz * mat2x3f(
        pose_at(at.z, instance, view).position - start, pose_at(at.w, instance, view).position - start,
    );
    // Of the two edges of a face that is seen exactly edge-on, one must count.
    return select(0.0, sign(sides.x + sides.y), sign(sides.x) * sign(sides.y) >= 0.0);
}

fn picture_from_local(instance: Instance, view: View) -> mat4x3f {
    let clip = view.clip_from_relative;
    let linear = mat3x3f(clip[0].xyw, clip[1].xyw, clip[2].xyw) * relative_from_local(instance, view);
    return mat4x3f(linear[0], linear[1], linear[2], linear[3] + clip[3].xyw);
}

struct Band {
    start: Vertex,
    end: Vertex,
    half_width: f32,  // in pixels; 0 for an edge that does not show
    // In half widths, to the left. A smooth surface would bury the inner half of its silhouette, however far that
    // is lifted, so the band lies outside it.
    shift: f32,
    is_joined: vec2<bool>,  // at its start and its end
    neighbours: mat2x3f,  // the relative positions of its other two vertices
}

fn band_of(line: u32, instance: Instance, view: View) -> Band {
    let at = line_indices(line, instance);
    var band: Band;
    band.start = vertex_at(at.x, instance, view);
    band.end = vertex_at(at.y, instance, view);
    band.end.barycentric = vec3f(0.0, 1.0, 0.0);
    band.half_width = 0.5 * instance.pixel_width;
    if HAS_JOINTS || HAS_EDGES {
        band.is_joined = vec2(is_among(instance, JOINED_BANDS)) & (at.zw != at.xy);
        band.neighbours = mat2x3f(vertex_at(at.z, instance, view).position, vertex_at(at.w, instance, view).position);
    }
    if HAS_EDGES && is_among(instance, EDGES) && is_smooth_edge(at) {
        band.shift = -side_of_faces(at, picture_from_local(instance, view), instance, view);
        band.half_width *= abs(band.shift);
    }
    return band;
}

// The lift at a position on a band. An edge knows the slopes that it must clear: those of its two faces, as far as
// they rise. So it stays whole beside a steep face, and seldom shows through a thin wall.
fn band_lift(band: Band, position: vec3f, instance: Instance, view: View) -> f32 {
    let usual = lift_for(band.half_width, view);
    if !(HAS_EDGES && is_among(instance, EDGES)) {
        return usual;
    }
    let to_eye = unit(along_ray_to_eye(view, position));
    let along = unit(band.end.position - band.start.position);
    let across = unit(cross(along, to_eye));
    let far_corners = mat2x3f(band.neighbours[0] - position, band.neighbours[1] - position);
    let rises = cross(across, along) * far_corners / max(length(cross(along, to_eye)), 1e-6);
    let slopes = rises / max(abs(across * far_corners), vec2f(1e-30));
    let clip = transpose(view.clip_from_relative);
    let per_length = select(clip[2].w / -dot(to_eye, position), length(clip[2].xyz), is_orthographic(view));
    let needed = min(slopes * (1.1 * usual / CLEARED_SLOPE), rises * per_length);
    return clamp(max(needed.x, needed.y), 0.5 * usual, 4.0 * usual);
}

// The direction in the picture from one point to another. It does not divide by w, which may be tiny.
fn heading(start: vec4f, end: vec4f) -> vec2f {
    return unit(vec3f((end.xy * start.w - start.xy * end.w) * image_size, 0.0)).xy;
}

fn to_left(direction: vec2f) -> vec2f {
    return vec2f(-direction.y, direction.x);
}

// Corner `number` of the nine in the fan at the end of a band, in half widths. The band runs `outward` and the next
// one `onward`, and each fills half of the gap between them. An edge cannot know the next, and gets a whole cap.
fn fan_corner(number: u32, outward: vec2f, onward: vec2f, is_cap: bool) -> vec2f {
    let is_unknown = is_cap || dot(onward, onward) < 0.5;
    let gap = select(0.5 * acos(clamp(dot(outward, onward), -1.0, 1.0)), 2.3561945, is_unknown);
    let outer = to_left(outward) * sign_of(cross2(outward, onward) < 0.0);
    let angle = gap / 3.0 * f32(number / 3u + number % 3u / 2u);
    // Opaque fans turn about the band's inner corner, and so overlap rather than leave a crack. Blended ones must not.
    let pivot = select(-outer, vec2f(), BLENDED && !is_cap);
    return select(outer * cos(angle) + outward * sin(angle), pivot, number % 3u == 0u);
}

struct BandCorner {
    vertex: Vertex,
    clip: vec4f,
}

// Corner `number` of the six of a band, or the 24 of a joined one.
fn band_corner(band: Band, number: u32, instance: Instance, view: View) -> BandCorner {
    let start_clip = clip_position(band.start, view);
    let end_clip = clip_position(band.end, view);
    let along = heading(start_clip, end_clip);
    let corner = square_corner(number);  // which end of the line, and which side of it
    var is_end = corner.x == 1u;
    var offset = to_left(along) * sign_of(corner.y == 1u);
    if HAS_JOINTS && number >= 6u {
        is_end = number >= 15u;
        let own = select(start_clip, end_clip, is_end);
        let onward = heading(own, view.clip_from_relative * vec4f(select(band.neighbours[0], band.neighbours[1], is_end), 1.0));
        offset = fan_corner((number - 6u) % 9u, along * sign_of(is_end), onward, is_among(instance, EDGES));
        offset *= f32(select(band.is_joined.x, band.is_joined.y, is_end) && own.w > 0.0);
    }

    // An end that lies behind the eye is drawn in to just before it, or the band would turn inside out.
    let w = select(start_clip.w, end_clip.w, is_end);
    let other_w = select(end_clip.w, start_clip.w, is_end);
    let drawn_in = select(min(-w / (other_w - w) + 1e-6, 1.0), 0.0, w > 0.0 || other_w <= 0.0);
    let shares = select(vec2f(1.0 - drawn_in, drawn_in), vec2f(drawn_in, 1.0 - drawn_in), is_end);
    let vertex = weighted_sum(band.start, shares.x, band.end, shares.y);
    let middle = clip_position(vertex, view);
    let across = (offset + to_left(along) * band.shift) * (2.0 * band.half_width) / image_size;
    let z = lifted(middle.z, band_lift(band, vertex.position, instance, view), middle.w);
    return BandCorner(vertex, vec4f(middle.xy + across * middle.w, z, middle.w));
}
