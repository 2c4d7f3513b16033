// The structs that Python fills. Their numpy dtypes are derived from these declarations.
//
// There are three spaces beside the world's. "Local" is a mesh's own. "Relative" is the world moved so that
// a view's origin is zero, and "anchored" is the world moved so that the middle of the lamps is zero.
// A world position is stored as a sum, `origin + origin_low`, so that the difference of two positions keeps
// its precision far from zero.
//
// "Depth" is a distance along the view's axis. A "depth key" is z / w, which depth tests compare. It is
// reversed: 1 at the near plane and 0 at the far one.

struct View {
    clip_from_relative: mat4x4f,
    depth_from_relative: vec4f,
    origin: vec3f,
    index: u32,  // in its batch
    origin_low: vec3f,
    depth_key_scale: f32,  // the compute rasteriser multiplies depth keys by this, so that none underflows
    eye: vec3f,  // relative
    shadow_map: u32,  // which one the compute rasteriser draws from this view
    main_light_color: vec3f,
    lens: u32,  // its place in the tables of lenses
    to_main_light: vec3f,
    key_per_pixel: f32,  // what z of clip space gains where a point comes nearer by the width of a pixel there
    anchored_origin: vec3f,
    size: vec2f,  // in pixels
    // Behind a lens, x, y and w of clip space are the camera's own axes: right, down and forward. The depth key
    // at t times a pixel's ray is then dot(key_from_nearness, (1, 1 / t)).
    key_from_nearness: vec2f,
}

// A lens for one size of picture. See lens/model.wgsl.
struct Lens {
    numerator: vec4f,  // the coefficients of r^2, r^4, r^6 and r^8
    denominator: vec4f,
    prism: vec4f,
    tangential: vec2f,
    focal: vec2f,  // in pixels, as are the next three
    centre: vec2f,
    size: vec2f,
    skew: f32,
    widest_radius: f32,  // on the plane, up to which the lens is one to one
    widest_cosine: f32,  // the same as an angle from the axis
    reach: f32,  // no pixel's unit ray is farther than this from the axis's
}

const MOST_LENSES = 64;

// One whose layer of the tables is still to be filled.
struct NewLens {
    lens: Lens,
    layer: u32,
}

struct Scene {
    background: vec4f,  // sRGB
    instances_per_view: u32,  // 0 when all views share them
    lights_per_view: u32,  // likewise
    slab_origin: vec3f,  // see lights.wgsl
    slab_words: u32,
    slab_scale: vec3f,
    shadow_columns: u32,
    shadow_texels: f32,  // along the side of one map
    shadow_maps_per_view: u32,  // 0 when all views share them
    loop_check_turns: u32,  // always 3: see loop_check.wgsl
    sky_x: vec3f,  // the sky's axes: see sky.wgsl
    sky_brightness: f32,
    sky_y: vec3f,
    sky_z: vec3f,
    occlusion_centre: vec3f,  // see occlusion.wgsl
    occlusion_texels: f32,  // along the side of a map
    occlusion_centre_low: vec3f,
    occlusion_axis_count: u32,
    occlusion_reach: f32,
    occlusion_scales: vec2f,  // texels to a unit of length, in the finer maps and the coarser
    ground_x: vec3f,  // see ground.wgsl
    ground_depth: f32,
    ground_up: vec3f,
    ground_scale: f32,
    ground_z: vec3f,
    ground_opacity: f32,
    ground_ambient: f32,
}

// The part of a vertex that changes when its mesh is deformed. A tangent that joints have turned takes the two
// words that would be padding, as four snorm16. They are zeros for any other. A bead's normal is as long as its radius.
struct VertexPose {
    position: vec3f,
    tangent_xy: u32,
    normal: vec3f,
    tangent_zw: u32,
}

// The part that does not, with a member for each row of Python's VERTEX_ATTRIBUTES. A mesh that has none
// writes nothing here, so zeros stand for the defaults.
struct VertexAttributes {
    colors: vec2u,  // 1 - colour, as four unorm16
    uvs: vec2f,
    uvs2: vec2f,
    tangents: vec2u,  // four snorm16
}

// The bits of an instance's flags.
const CULL_BACK = 1u;
const CULL_FRONT = 2u;
const MIRRORED = 4u;  // its transform has a negative determinant
const HIDDEN = 8u;
const FIRST_FORM = 16u;  // three bits number its form
// The bits from this one up number the row whose `x_axis` and `alpha_cutoff` are its colour in this view, if any.
const FIRST_COLOR_ROW = 128u;

// Sets of the forms in which primitives are drawn, with a bit for each row of Python's Form.
const FACES = 1u;
const SQUARES = 2u;
const BEADS = 12u;  // spheres and discs
const DISCS = 8u;
const LINES = 48u;
const EDGES = 192u;
const BANDS = 240u;  // both of those
const JOINED_BANDS = 160u;

// One mesh in one place.
struct Instance {
    x_axis: vec3f,
    node_id: i32,
    y_axis: vec3f,
    material: u32,
    z_axis: vec3f,
    flags: u32,
    origin: vec3f,
    first_index: u32,
    origin_low: vec3f,
    first_face: u32,
    vertices_per_view: u32,  // 0 when all views share them
    alpha_cutoff: f32,  // alpha below this is a hole; 0 when there are none
    pixel_width: f32,  // of squares or bands
    centre_row: u32,  // the row whose `origin` was taken off the mesh's positions; 0 if nothing was
}

// The bits of an image's flags. The first three say how its levels were made, and the next five how it is sampled.
const MIPMAPPED = 1u;  // if not, the nearest texel is taken
const WEIGHTED_BY_ALPHA = 2u;
const HOLDS_SRGB = 4u;  // its bytes are decoded, and averaged as light
const SECOND_UV_SET = 8u;
const REPEATS_U = 16u;
const REPEATS_V = 32u;
const MIRRORS_U = 64u;
const MIRRORS_V = 128u;

struct Texture {
    image: vec4u,  // an AtlasImage, packed because a CPU pays for each word that it reads
    u_from_uv: vec3f,
    v_from_uv: vec3f,
}

const MODEL_UNLIT = 0u;
const MODEL_LAMBERT = 1u;
const MODEL_HALF_LAMBERT = 2u;
const MODEL_PBR = 3u;
const MODEL_CUSTOM = 4u;

// Which of the users' formulas a material has, from 1, and where that one's inputs start.
struct FormulaCall {
    formula: u32,
    first_input: u32,
}

// What glTF's model knows of a surface besides its albedo. It is zeros for any other lighting.
struct Finish {
    reflectance: vec3f,
    metallic: f32,
    transmission_color: vec3f,
    transmission: f32,
    sheen: vec3f,
    sheen_roughness: f32,
    roughness: f32,
    base_share: f32,  // of light, that gets past the sheen; `shade` works it out
}

// Colours are in the scene's colour space.
struct Material {
    color: vec4f,
    ambient: vec3f,  // the scene's ambient colour, or white under a sky, times the material's weight for it
    ambient_albedo: u32,
    specular: vec3f,
    gloss: f32,
    emissive: vec3f,
    model: u32,
    wire_color: vec4f,
    wire_width: f32,
    phong: u32,
    per_vertex: u32,
    flat_shaded: u32,
    two_sided: u32,
    blends_alpha: u32,
    normal_scale: f32,
    occlusion_strength: f32,
    @align(16) lighting_call: FormulaCall,
    @align(16) surface_call: FormulaCall,
    finish: Finish,
    // A member for each row of Python's TEXTURE_SLOTS.
    texture: Texture,
    emissive_texture: Texture,
    normal_texture: Texture,
    occlusion_texture: Texture,
    metallic_roughness_texture: Texture,
    transmission_texture: Texture,
    thickness_texture: Texture,
    sheen_texture: Texture,
}

// Where a shadow map is seen from. Both projections are linear in z, the distance from the origin along
// `forward`: w = dot(w_from_z, (1, z)), and the depth key is dot(key_from_z, (1, z)) / w.
struct ShadowFrustum {
    origin: vec3f,
    half_width: f32,  // of the map, where w is 1
    origin_low: vec3f,
    slack: f32,  // a distance that covers the rounding of large meshes
    right: vec3f,
    first_map: u32,
    down: vec3f,
    maps: u32,  // 0, 1, or 6 for a cube
    forward: vec3f,
    coarser: u32,  // the row of Light whose frustum serves what this one misses; 0 if there is none
    key_from_z: vec2f,
    w_from_z: vec2f,
}

struct Light {
    position: vec3f,  // anchored
    inverse_range_squared: f32,  // 0 for the inverse square law
    direction: vec3f,
    cone_tangent: f32,  // 0 unless it is a spot light
    color: vec3f,
    directional: u32,
    shadow: ShadowFrustum,
}
