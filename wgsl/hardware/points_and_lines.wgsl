// The vertex shaders that draw a point as a square and a line as a band, of unindexed triangles.
// They use the fragment shaders of triangles.
// include hardware/forward.wgsl
// include surface/squares_and_bands.wgsl

@vertex
fn point_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    load_uniforms();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    let vertex = vertex_at(indices[instance.first_index + number / 6u], instance, view);
    let middle = square_middle(clip_position(vertex, view), instance.pixel_width, view, 1.0);
    let pixel = square_start(middle, instance.pixel_width) + vec2f(square_corner(number)) * instance.pixel_width;
    let clip = vec4f((pixel / image_size - 0.5) * vec2f(2.0, -2.0) * middle.w, middle.zw);
    return pack_varyings(unless_hidden(clip, instance), vertex, vec2u(instance_index, number / 6u), instance, view);
}

@vertex
fn line_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    load_uniforms();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    let corners = 3u << triangle_bits(instance);
    let corner = band_corner(band_of(number / corners, instance, view), number % corners, instance, view);
    let clip = unless_hidden(corner.clip, instance);
    return pack_varyings(clip, corner.vertex, vec2u(instance_index, number / corners), instance, view);
}
