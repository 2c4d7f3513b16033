// What a shader is specialised for. Python replaces these values and nothing else, so a feature that a
// scene does not use compiles to nothing. What a constant cannot remove, such as a member of a struct,
// stands on a line that ends in a comment "if A or B", and is left out unless one of those is true.

// What the scene has.
const ON_CPU = false;
const LINEAR = true;
const MAIN_LIGHT = true;  // a directional light without shadows, which travels with the view
const LIGHT_LIST = false;
const SHADOWS = false;
const UNLIT_MATERIALS = false;
const HALF_LAMBERT = false;
const SPECULAR = false;
const CUSTOM_LIGHTING = false;
const PER_VERTEX = false;
const LIGHT_AT_CORNERS = false;
const VERTEX_COLORS = false;
const TEXTURES = false;
const EMISSIVE_TEXTURES = false;
const WIREFRAME = false;
const FACETED = false;
const TURNED_NORMALS = false;  // a two-sided mesh has normals that oppose its winding
const ATLAS_PAGES = 1u;
const MANY_ATLAS_PAGES = false;
const MIRRORED_VIEW = false;  // one focal length is negative, so front faces run clockwise in the picture
const MANY_INSTANCES = true;
const MANY_MATERIALS = true;

// What is drawn in this pass.
const CORNERS = 3u;
const CUTOUT = false;
const BLENDED = false;
const CULL_IN_SHADER = false;
const UNINDEXED = false;
const VERTEX_STAGE_LIGHTS = false;  // not with shadows or flat faces, which that stage cannot see
const HANDED_DOWN = false;  // from the vertex stage; not with the above, whose locations it takes
const NUDGED = false;  // perspective views keep their vertices off pixels' centres
const SHADOW_PASS = false;
const ANTIALIAS = false;
const WATCHES_LOOPS = false;  // report it if a CPU cuts a loop short
const DEEP_LISTS = false;  // of blended layers, which take several dispatches to sort
alias ColorTarget = texture_2d<f32>;
alias DepthTarget = texture_depth_2d;

// The outputs that are wanted, and the render target of each.
const COLOR = false;
const DEPTH = false;
const NORMAL = false;
const NODE_ID = false;
const FACE_ID = false;
const MASK = false;
const COLOR_AT = 0u;
const DEPTH_AT = 1u;
const NORMAL_AT = 2u;
const NODE_ID_AT = 3u;
const FACE_ID_AT = 4u;
const MASK_AT = 5u;

// How the compute rasteriser divides its work.
const ONE_VIEW = false;
const ONE_CHUNK = true;
const WAVE = 64u;
const THREAD_TRIANGLES = 2u;
const MOST_THREAD_PIXELS = 128u;
const BLOCK_ROWS = 8u;
const RESOLVE_ROWS = 1u;
