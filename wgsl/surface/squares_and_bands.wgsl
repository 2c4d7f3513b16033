// The shapes of points and lines in the picture: a point is a square, and a line is a band of two triangles.
// include surface/vertex.wgsl
// include lens/model.wgsl

// The six corners of two triangles that make a square from (0, 0) to (1, 1).
fn square_corner(number: u32) -> vec2u {
    return (vec2u(0x32u, 0x2cu) >> vec2u(number % 6u)) & vec2u(1u);
}

// Where a point lands in a pinhole's clip space, with w below 0 if it is not seen. `key_scale` multiplies the depth
// key behind a lens; a pinhole's is in `clip` already.
fn square_middle(clip: vec4f, view: View, key_scale: f32) -> vec4f {
    if !BENDS {
        return clip;
    }
    let lens = lens_of(view);
    let direction = unit(clip.xyw);
    let ndc = pixel_of(lens, direction) / image_size * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0);
    let ray_lengths = select(dot(direction, clip.xyw), clip.w, LENS_MODEL == OPENCV);
    let key = dot(view.key_from_nearness * key_scale, vec2f(1.0, 1.0 / ray_lengths));
    return vec4f(ndc, key, sign_of(direction.z >= lens.widest_cosine && ray_lengths > 0.0));
}

// The top left corner of a point's square, in pixels. It is moved onto a whole pixel, so that the square is
// exactly as wide as asked.
fn square_start(middle: vec4f, size: f32) -> vec2f {
    let centre = (middle.xy / middle.w * vec2f(0.5, -0.5) + 0.5) * image_size;
    return ceil(centre - 0.5 * size - 0.502);
}

struct BandCorner {
    vertex: Vertex,
    clip: vec4f,
}

// The start (0) or the end (1) of one of an instance's lines.
fn line_end(line: u32, end: u32, instance: Instance, view: View) -> Vertex {
    var vertex = vertex_at(indices[instance.first_index + 2u * line + end], instance, view);
    vertex.barycentric = vec3f(1.0 - f32(end), f32(end), 0.0);
    return vertex;
}

// A corner of an instance's lines, which have six each.
fn band_corner(number: u32, instance: Instance, view: View) -> BandCorner {
    let start = line_end(number / 6u, 0u, instance, view);
    let end = line_end(number / 6u, 1u, instance, view);
    let start_clip = clip_position(start, view);
    let end_clip = clip_position(end, view);
    let corner = square_corner(number);  // which end of the line, and which side of it

    // An end that lies behind the eye is drawn in to just before it, or the band would turn inside out.
    let is_end = corner.x == 1u;
    let w = select(start_clip.w, end_clip.w, is_end);
    let other_w = select(end_clip.w, start_clip.w, is_end);
    let drawn_in = select(min(-w / (other_w - w) + 1e-6, 1.0), 0.0, w > 0.0 || other_w <= 0.0);
    let shares = select(vec2f(1.0 - drawn_in, drawn_in), vec2f(drawn_in, 1.0 - drawn_in), is_end);
    let vertex = weighted_sum(start, shares.x, end, shares.y);
    let middle = clip_position(vertex, view);

    // This finds the line's direction in the picture without dividing by w, which may be tiny.
    let along = unit(vec3f((end_clip.xy * start_clip.w - start_clip.xy * end_clip.w) * image_size, 0.0));
    let across = vec2f(-along.y, along.x) * sign_of(corner.y == 1u) * instance.pixel_width / image_size;
    return BandCorner(vertex, vec4f(middle.xy + across * middle.w, middle.zw));
}
