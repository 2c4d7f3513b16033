// The structs that Python fills. Their numpy dtypes are derived from these declarations.
//
// Spaces: "local" is a mesh's own; "relative" is the world moved so that a view's origin is zero;
// "anchored" is the world moved so that the middle of the lamps is zero. A world position is a sum
// `origin + origin_low`, so that the difference of two keeps its precision far from zero.

struct View {
    // Depth is reversed: z / w is 1 at the near plane and 0 at the far one.
    clip_from_relative: mat4x4f,
    depth_from_relative: vec4f,
    origin: vec3f,
    index: u32,  // in its batch
    origin_low: vec3f,
    key_scale: f32,  // lifts z / w clear of underflow in the compute rasteriser
    eye: vec3f,  // relative
    main_light: vec3f,
    to_main_light: vec3f,
    anchored_origin: vec3f,
    size: vec2f,
}

struct Scene {
    background: vec4f,  // sRGB
    instances_per_view: u32,  // 0 when all views share them
    slab_origin: vec3f,
    light_words: u32,
    slab_scale: vec3f,
    shadow_columns: u32,
    shadow_texels: f32,  // along the side of one map
    three: u32,  // for `report_cut_loops`
}

struct Vertex {
    position: vec3f,
    normal: vec3f,
}

struct Paint {
    ink: vec2u,  // 1 - colour as four unorm16, so that memory never written reads as white
    uv: vec2f,
    uv2: vec2f,
}

struct Instance {
    x_axis: vec3f,
    node_id: i32,
    y_axis: vec3f,
    material: u32,
    z_axis: vec3f,
    facing: f32,  // -1 when mirrored, 0 when hidden
    origin: vec3f,
    first_index: u32,
    origin_low: vec3f,
    first_face: u32,
    vertices_per_view: u32,  // 0 when all views share them
    size: f32,  // of points and lines, in pixels
    cutoff: f32,  // alpha below this is a hole; 0 when there are none
    culled: f32,  // 1 drops front faces, -1 back faces, 0 neither
}

const WRAP_REPEAT = 0u;
const WRAP_CLAMP = 1u;
const WRAP_MIRROR = 2u;

// A texture's sampler and its place in the atlas.
struct Image {
    u_from_uv: vec3f,
    uv_set: u32,
    v_from_uv: vec3f,
    levels: u32,  // 0 for no texture
    base: vec3u,  // x, y and layer of level 0
    nearest: u32,
    tail: vec3u,  // of the other levels
    weighted: u32,  // filter colour weighted by alpha
    size: vec2u,
    wrap: vec2u,
}

const MODEL_UNLIT = 0u;
const MODEL_LAMBERT = 1u;
const MODEL_HALF_LAMBERT = 2u;
const MODEL_CUSTOM = 3u;  // and upward, one for each formula

// Colours are in the scene's colour space.
struct Material {
    color: vec4f,
    ambient: vec3f,
    ambient_albedo: u32,
    specular: vec3f,
    gloss: f32,
    emissive: vec3f,
    model: u32,
    wire_color: vec4f,
    wire_width: f32,
    phong: u32,
    per_vertex: u32,
    faceted: u32,
    two_sided: u32,
    base_image: Image,
    emissive_image: Image,
}

// Where a shadow map is seen from. A point at a distance z along `forward` from the origin has
// w = depth_terms.z + depth_terms.w z, and a nearness of (depth_terms.x + depth_terms.y z) / w.
struct ShadowFrame {
    origin: vec3f,
    spread: f32,  // half the map's width where w is 1
    origin_low: vec3f,
    slack: f32,  // a distance that covers the rounding of large meshes
    right: vec3f,
    first_map: u32,
    down: vec3f,
    maps: u32,  // 0, 1, or 6 for a cube
    forward: vec3f,
    coarser: u32,  // the row of Light whose frame serves what this one misses; 0 if there is none
    depth_terms: vec4f,
}

struct Light {
    position: vec3f,  // anchored
    inverse_range_squared: f32,  // 0 for the inverse square law
    direction: vec3f,
    cone_tangent: f32,  // 0 unless it is a spot light
    color: vec3f,
    directional: u32,
    shadow: ShadowFrame,
}

// Instances of one run of triangles, for the compute rasteriser.
struct Draw {
    first_thread: u32,
    first_id: u32,
    first_instance: u32,
    first_triangle: u32,
    triangles: u32,
    threads: u32,  // for each instance
}

// As many draws as 32-bit ids can tell apart, from one page of geometry.
struct Chunk {
    first_draw: Draw,
    @align(16) draws: u32,
    threads: u32,
    is_last: u32,
}

// Where each output starts in the buffer that the compute rasteriser fills, in words.
struct Offsets {
    color: u32,
    depth: u32,
    normal: u32,
    node_id: u32,
    face_id: u32,
    mask: u32,
}
