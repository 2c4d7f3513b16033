// Marks the texels that the spines of thin triangles pass through.
// include mask/thin.wgsl

const THIN_SHARE = 1.0 / 16.0;  // such a triangle shows little of a texel, so the texel has little say in a mean

@group(0) @binding(3) var<storage> thin_faces: array<u32>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) spine: vec4f,  // its `middle` and `to_end`
}

// A rectangle that reaches a texel beyond the spine on every side.
@vertex
fn corner(@builtin(vertex_index) vertex: u32) -> Corner {
    let spine = spine_of(thin_faces[vertex / SPINE_VERTICES]);
    let reach = length(spine.to_end);
    let along = select(vec2f(1.0, 0.0), spine.to_end / reach, reach > 1e-6);
    let number = vertex % SPINE_VERTICES;
    let of_four = select(number, number - 2u, number > 2u);
    let side = 2.0 * vec2f(vec2u(of_four & 1u, of_four >> 1u)) - 1.0;
    let at = spine.middle + side.x * (reach + 1.0) * along + side.y * vec2f(-along.y, along.x);
    let clip = at / vec2f(textureDimensions(centres)) * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0);
    return Corner(vec4f(clip, 0.0, 1.0), vec4f(spine.middle, spine.to_end));
}

@fragment
fn touched(pixel: Corner) -> @location(0) vec4f {
    let offset = pixel.position.xy - pixel.spine.xy;
    let extent = abs(pixel.spine.zw);
    let is_beside = abs(cross2(offset, pixel.spine.zw)) > 0.5 * (extent.x + extent.y);
    var is_left_out = is_beside || any(abs(offset) > extent + 0.5);
    // Next to a used centre, this is the rim of an island and may be black. It is filled from that neighbour.
    for (var each = 0; each < 9 && !is_left_out; each++) {
        is_left_out = has_used_centre(vec2i(pixel.position.xy) + vec2i(each % 3, each / 3) - 1);
    }
    if is_left_out {
        discard;
    }
    return vec4f(THIN_SHARE);
}
