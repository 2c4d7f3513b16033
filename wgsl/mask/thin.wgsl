// A thin UV triangle can slip between the texels' centres. So it is marked along a segment, its spine.
// include common/math.wgsl

const SPINE_VERTICES = 6u;  // it is drawn as a rectangle

@group(0) @binding(0) var<storage> uvs: array<vec2f>;
@group(0) @binding(1) var<storage> corners: array<u32>;
@group(0) @binding(2) var centres: texture_2d<f32>;  // as centres.wgsl drew it

// In texels.
struct Spine {
    middle: vec2f,
    to_end: vec2f,
    width: f32,  // of the triangle
}

// It runs just inside the longest edge, since the edge itself may lie between two rows of texels.
fn spine_of(face: u32) -> Spine {
    let size = vec2f(textureDimensions(centres));
    let a = uvs[corners[3u * face]] * size;
    let b = uvs[corners[3u * face + 1u]] * size;
    let c = uvs[corners[3u * face + 2u]] * size;
    let lengths = vec3f(distance(b, c), distance(c, a), distance(a, b));
    let longest = max(lengths.x, max(lengths.y, lengths.z));
    let apex = select(select(c, b, lengths.y == longest), a, lengths.x == longest);
    let edge = select(select(b - a, a - c, lengths.y == longest), c - b, lengths.x == longest);
    let middle = mix(0.5 * (a + b + c - apex), apex, 0.05);
    return Spine(middle, 0.475 * edge, abs(cross2(b - a, c - a)) / max(longest, 1e-9));
}

fn has_used_centre(texel: vec2i) -> bool {
    return textureLoad(centres, clamp(texel, vec2i(), vec2i(textureDimensions(centres)) - 1), 0).x > 0.0;
}
