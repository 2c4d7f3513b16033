// Marks the texels whose centres lie in a UV triangle. Every baker paints those. One that a triangle only
// touches may have been left black.

@group(0) @binding(0) var<storage> uvs: array<vec2f>;

@vertex
fn corner(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(uvs[vertex] * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0), 0.0, 1.0);
}

@fragment
fn used() -> @location(0) vec4f {
    return vec4f(1.0);
}
