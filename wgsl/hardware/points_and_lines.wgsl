// The vertex shaders that draw a point as a square and a line as a band, each of two unindexed triangles.
// They use the fragment shaders of triangles.
// include hardware/forward.wgsl

// The six corners of two triangles that make a square from (0, 0) to (1, 1).
fn square_corner(number: u32) -> vec2u {
    return (vec2u(0x32u, 0x2cu) >> vec2u(number % 6u)) & vec2u(1u);
}

@vertex
fn point_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    load_uniforms();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    let vertex = vertex_at(indices[instance.first_index + number / 6u], instance, view);
    let middle = clip_position(vertex, view);

    // The square is moved onto whole pixels, so that it is exactly as wide as asked.
    let size = instance.point_size;
    let pixels_from_clip = vec2f(0.5, -0.5) * view.size;
    let centre = middle.xy / middle.w * pixels_from_clip + 0.5 * view.size;
    let pixel = ceil(centre - 0.5 * size - 0.502) + vec2f(square_corner(number)) * size;
    let clip = vec4f((pixel - 0.5 * view.size) / pixels_from_clip * middle.w, middle.zw);
    return pack_varyings(unless_hidden(clip, instance), vertex, vec2u(instance_index, number / 6u), instance, view);
}

@vertex
fn line_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    load_uniforms();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    let first = instance.first_index + 2u * (number / 6u);
    let corner = square_corner(number);  // which end of the line, and which side of it
    let own_end = vertex_at(indices[first + corner.x], instance, view);
    let vertex = before_eye(own_end, vertex_at(indices[first + 1u - corner.x], instance, view), view);
    let middle = clip_position(vertex, view);

    // This finds the line's direction in the picture without dividing by w, which may be tiny.
    let start = clip_position(vertex_at(indices[first], instance, view), view);
    let end = clip_position(vertex_at(indices[first + 1u], instance, view), view);
    let along = unit(vec3f((end.xy * start.w - start.xy * end.w) * view.size, 0.0));
    let across = vec2f(-along.y, along.x) * sign_of(corner.y == 1u) * instance.line_width / view.size;
    let clip = vec4f(middle.xy + across * middle.w, middle.zw);
    return pack_varyings(unless_hidden(clip, instance), vertex, vec2u(instance_index, number / 6u), instance, view);
}

// An end of a line, drawn in to just before the eye if it lies behind: there its band would turn inside out.
fn before_eye(end: Vertex, other_end: Vertex, view: View) -> Vertex {
    let w = clip_position(end, view).w;
    let other_w = clip_position(other_end, view).w;
    if w > 0.0 || other_w <= 0.0 {
        return end;
    }
    let t = min(-w / (other_w - w) + 1e-6, 1.0);
    return weighted_sum(end, 1.0 - t, other_end, t);
}
