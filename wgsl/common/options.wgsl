// What a shader is specialised for. Python replaces these values, so a feature that a scene does not use
// compiles to nothing. As they stand, they draw opaque triangles in colour under one directional light.
//
// A constant cannot remove a binding or a member of a struct. So a line may end in a comment "if A or B", and is
// then left out unless one of those options is true. If it declares a name, the lines of its file that use that
// name go with it.

// The device and the view.
const ON_CPU = false;
const MIRRORS = false;  // tables are read from textures: see Python's shaders/tables.py
const MIRRORED_VIEW = false;  // one focal length is negative, so front faces run clockwise in the picture
const HAS_LENS = false;  // the views are not pinholes, and the tables of their lenses are bound
const LENS_MODEL = 0u;  // theirs, as lens/model.wgsl numbers them; 0 is a pinhole
const CHECKS_LOOPS = false;  // see loop_check.wgsl

// The scene's geometry.
const MANY_INSTANCES = true;
const COLORS_PER_VIEW = false;
const VERTEX_COLORS = false;
const TANGENTS = false;  // a mesh has its own, and a normal map or a surface shader may read them
const OPPOSED_NORMALS = false;  // a two-sided mesh has normals that point against its winding

// Its materials.
const LINEAR = true;  // light is summed as linear values, not as sRGB
const MANY_MATERIALS = true;
const FLAT_SHADING = false;
const WIREFRAME = false;
const UNLIT_MATERIALS = false;
const HALF_LAMBERT = false;
const SPECULAR = false;
const CUSTOM_LIGHTING = false;
const PER_VERTEX = false;
const LIT_SQUARES = false;
const PBR = false;
const SHEEN = false;
const TRANSMISSION = false;
const CUSTOM_SURFACE = false;
const FORMULA_INPUTS = false;  // a formula has params or textures

// Its textures, with a switch for each slot of a material.
const HAS_TEXTURE = false;
const HAS_EMISSIVE_TEXTURE = false;
const HAS_NORMAL_TEXTURE = false;
const HAS_OCCLUSION_TEXTURE = false;
const HAS_METALLIC_ROUGHNESS_TEXTURE = false;
const HAS_TRANSMISSION_TEXTURE = false;
const HAS_THICKNESS_TEXTURE = false;
const HAS_SHEEN_TEXTURE = false;
const DATA_TEXTURES = false;
const ATLAS_PAGES = 1u;
const MANY_ATLAS_PAGES = false;

// Its lights.
const MAIN_LIGHT = true;  // a directional light without shadows, which is stored in each View
const LIGHT_LIST = false;  // any other lights
const SHADOWS = false;

// Its ambient light. The first two say which tables are bound.
const HAS_SKY_TABLE = false;
const HAS_OCCLUSION_MAPS = false;
const SKY = false;  // ambient light comes from that table
const KEY_REFLECTIONS = false;  // or the table has what shiny things reflect where the key light is on
const OCCLUSION = false;
const BAKED_OCCLUSION = false;  // if not, the scene is too large for that, and each pixel looks at the maps
const TWO_SCALES = false;  // there are finer maps of a part of the scene
const PACKED_HEIGHTS = false;  // the compute rasteriser drew the maps
const GROUND = false;
const GROUND_OCCLUSION = false;  // it shows where ambient light is blocked
const GROUND_LIGHTS = false;  // it is lit by more than ambient light

// What this pass draws.
const FORMS = 1u;  // a set, as in types.wgsl; only `resolve` serves more than one
const CUTOUT = false;  // alpha may make holes
const BLENDED = false;
const SHADOW_PASS = false;
const BOTH_SIDES = false;  // the compute rasteriser also keeps the farthest surface, in the next map

// What this pass writes. A slot holds one output: its number in outputs.wgsl, the 32-bit words that it takes
// for a pixel, and their bits where nothing is drawn. Colour, if there is any, has the first slot.
struct OutputSlot {
    output: u32,
    words: u32,
    empty: u32,
}

const OUTPUT_SLOTS = array<OutputSlot, 8>();
const WRITES_COLOR = true;
const ANTIALIAS = false;

// What those outputs need.
const LIGHTING = true;  // if not, every material is drawn as if it were unlit
const NORMALS = true;
const UVS = false;
const LOCAL_POSITIONS = false;

// The hardware rasteriser. The type of each slot's render target:
alias Target0 = vec4f;
alias Target1 = vec4f;
alias Target2 = vec4f;
alias Target3 = vec4f;
alias Target4 = vec4f;
alias Target5 = vec4f;
alias Target6 = vec4f;
alias Target7 = vec4f;
// The opaque surfaces' targets, as the passes for transparency read them:
alias ColorTexture = texture_2d<f32>;
alias DepthTexture = texture_depth_2d;
const UNINDEXED = false;  // each triangle has its own three vertices, so a fragment can tell which it is in
const CULL_IN_SHADER = false;  // some instances of the draw are mirrored, so one cull mode will not do
const VERTEX_SHADER_LIGHTS = false;  // per-vertex materials are lit in the vertex shader
const UNIFORMS_AS_VARYINGS = false;  // see varyings.wgsl
const AVOIDS_PIXEL_CENTRES = false;  // see clip_space.wgsl
const WRITES_DEPTH = false;  // the fragment shader finds the depth key: see boxes.wgsl
const DEEP_LISTS = false;  // a pixel has so many blended layers that kernels have sorted the lists

// The compute rasteriser. Python's tuning.py explains the numbers.
const KEYS_PER_PIXEL = 1u;  // see visibility.wgsl
const SHADOWS_IN_BUFFER = false;  // see shadow.wgsl
const LAYERS = false;  // there are blended surfaces to lay over the colour
const DRAWS_CENTRES = true;  // blended surfaces need not, if colour is the only output
const ONE_VIEW = false;
const ONE_CHUNK = true;
const PASS_NUMBER = 0u;  // a picture takes several passes if it has several colours, or more outputs than slots
const MASK_SLOT = 0u;
const WAVE = 64u;
const THREAD_TRIANGLES = 2u;
const MOST_THREAD_PIXELS = 128u;
const MOST_SHARED_PIXELS = 512u;
const SHARING_LANES = 16u;
const BLOCK_ROWS = 8u;
const RESOLVE_ROWS = 1u;
