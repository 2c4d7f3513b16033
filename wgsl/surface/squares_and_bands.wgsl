// The shapes of points and lines in the picture: a point is a square, and a line is a band of two triangles.
// include surface/vertex.wgsl

// The six corners of two triangles that make a square from (0, 0) to (1, 1).
fn square_corner(number: u32) -> vec2u {
    return (vec2u(0x32u, 0x2cu) >> vec2u(number % 6u)) & vec2u(1u);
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

// A corner of an instance's lines, which have six each.
fn band_corner(number: u32, instance: Instance, view: View) -> BandCorner {
    let first = instance.first_index + 2u * (number / 6u);
    let start = vertex_at(indices[first], instance, view);
    let end = vertex_at(indices[first + 1u], instance, view);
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
    let across = vec2f(-along.y, along.x) * sign_of(corner.y == 1u) * instance.line_width / image_size;
    return BandCorner(vertex, vec4f(middle.xy + across * middle.w, middle.zw));
}
