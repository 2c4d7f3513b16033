// What users' own formulas are given, and may call.
// include texture/texture.wgsl

// Directions are unit vectors in the world.
struct SurfaceInput {
    uv: vec2f,
    uv2: vec2f,
    uv_dx: vec2f,  // the change of `uv` over one pixel
    uv_dy: vec2f,
    position: vec3f,
    object_position: vec3f,
    normal: vec3f,  // before any normal map, on the side that is seen
    tangent: vec3f,
    bitangent: vec3f,
    to_eye: vec3f,
    distance: f32,
    color: vec4f,  // of the vertices
    is_front: bool,
}

struct SurfaceOutput {
    albedo: vec3f,
    normal: vec3f,
    emission: vec3f,
    alpha: f32,
}

// A vector for each param of a formula, and then three for each of its textures.
const MOST_INPUTS = 4096u;
@group(0) @binding(27) var<uniform> formula_inputs: array<vec4u, MOST_INPUTS>;  // if FORMULA_INPUTS

fn input_at(index: u32) -> vec4u {
    var words = vec4u();
    words = formula_inputs[index];
    return words;
}

fn param_at(index: u32) -> vec4f {
    return bitcast<vec4f>(input_at(index));
}

fn texture_at(index: u32) -> Texture {
    return Texture(input_at(index), param_at(index + 1u).xyz, param_at(index + 2u).xyz);
}

// That of the pixel in hand, while a surface shader runs.
var<private> formula_footprint: Footprint;

// A texture at `uv`, filtered as if that changed from pixel to pixel as the mesh's own UVs do.
fn sample(texture: Texture, uv: vec2f) -> vec4f {
    return sample_texture(texture, Footprint(uv.xyxy, formula_footprint.dx, formula_footprint.dy), MOST_TAPS);
}

// The same, given how `uv` changes over a pixel.
fn sample_grad(texture: Texture, uv: vec2f, dx: vec2f, dy: vec2f) -> vec4f {
    return sample_texture(texture, Footprint(uv.xyxy, dx.xyxy, dy.xyxy), MOST_TAPS);
}

// The same at full detail, as a ramp needs.
fn lookup(texture: Texture, uv: vec2f) -> vec4f {
    return sample_texture(texture, Footprint(uv.xyxy, vec4f(), vec4f()), 1.0);
}

// The normal in the world that a texel of a normal map stands for.
fn unpack_normal(in: SurfaceInput, texel: vec4f) -> vec3f {
    return unit(mat3x3f(in.tangent, in.bitangent, in.normal) * (2.0 * texel.xyz - 1.0));
}
