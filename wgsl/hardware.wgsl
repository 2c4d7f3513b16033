// The hardware rasteriser's vertex and fragment shaders. Core WebGPU only.
//
// CORNERS is the number of indices in a primitive. Triangles are drawn through the index buffer unless
// UNINDEXED, which gives each its own three vertices and so tells the fragment shader which one it is.
// include surface.wgsl

const UNLIT = CORNERS != 3u;

// A CPU pays for each of these at every vertex, even if the fragment shader never reads it.
struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec4f,  // and depth
    // Direct3D's `clip.w` is w in a fragment shader, where that of the others is 1 / w. So w is passed too.
    @location(13) w: f32,
    @location(1) normal: vec3f,  // if COLOR or NORMAL
    @location(14) stretched_normal: vec3f,  // if TURNED_NORMALS
    @location(2) @interpolate(flat) instance: u32,  // if MANY_INSTANCES
    @location(3) @interpolate(flat) primitive: u32,  // if UNINDEXED
    @location(4) weights: vec3f,  // if UNINDEXED
    @location(5) color: vec4f,  // if VERTEX_COLORS
    @location(6) uvs: vec4f,  // if TEXTURES
    // Diffuse and specular light for the front, then for the back.
    @location(7) lit_red: vec4f,  // if VERTEX_STAGE_LIGHTS
    @location(8) lit_green: vec4f,  // if VERTEX_STAGE_LIGHTS
    @location(9) lit_blue: vec4f,  // if VERTEX_STAGE_LIGHTS
    // What every shaded pixel needs. A CPU reads each of these once, but a buffer lane by lane.
    @location(7) @interpolate(flat) material_color: vec4f,  // if HANDED_DOWN
    @location(8) @interpolate(flat) ambient: vec4f,  // if HANDED_DOWN
    @location(9) @interpolate(flat) emissive_and_facing: vec4f,  // if HANDED_DOWN
    @location(10) @interpolate(flat) main_light: vec3f,  // if HANDED_DOWN
    @location(11) @interpolate(flat) to_main_light: vec3f,  // if HANDED_DOWN
    @location(12) @interpolate(flat) forward: vec3f,  // if HANDED_DOWN
}

// The corners of two triangles that make a square from (0, 0) to (1, 1).
fn square_corner(vertex: u32) -> vec2u {
    return (vec2u(0x32u, 0x2cu) >> vec2u(vertex % 6u)) & vec2u(1u);
}

// A point's square is moved onto whole pixels, so that it is exactly as wide as asked.
fn point_corner(clip: vec4f, corner: vec2u, size: f32, view: View) -> vec4f {
    let pixels_from_clip = vec2f(0.5, -0.5) * view.size;
    let centre = clip.xy / clip.w * pixels_from_clip + 0.5 * view.size;
    let pixel = ceil(centre - 0.5 * size - 0.502) + vec2f(corner) * size;
    return vec4f((pixel - 0.5 * view.size) / pixels_from_clip * clip.w, clip.zw);
}

// Nothing is divided by w, which may be tiny.
fn line_corner(clip: vec4f, start: vec4f, end: vec4f, side: u32, width: f32, view: View) -> vec4f {
    let along = unit(vec3f((end.xy * start.w - start.xy * end.w) * view.size, 0.0));
    let across = vec2f(-along.y, along.x) * (2.0 * f32(side) - 1.0) * width / view.size;
    return vec4f(clip.xy + across * clip.w, clip.zw);
}

// Where triangles that cross the eye's plane meet exactly at a pixel's centre, as when a camera is aimed at a
// room's corner, NVIDIA may give the pixel to none. So settle such ties here, leftward as the fill rule does.
fn off_pixel_centres(clip: vec4f) -> vec4f {
    let pixel = (0.5 * clip.xy / clip.w + 0.5) * image_size;
    let is_tie = all(abs(fract(pixel) - 0.5) < vec2f(0.51 / 256.0));
    return clip + select(vec4f(), vec4f(vec2f(-3.0, 1.0) / 128.0 / image_size * clip.w, 0.0, 0.0), is_tie);
}

fn clip_of(corner: Corner, view: View) -> vec4f {
    return view.clip_from_relative * vec4f(corner.position, 1.0);
}

// A line's end, drawn in to just before the eye if it lies behind: there its band would turn inside out.
fn line_end(own: Corner, other: Corner, view: View) -> Corner {
    let own_w = clip_of(own, view).w;
    let other_w = clip_of(other, view).w;
    if own_w > 0.0 || other_w <= 0.0 {
        return own;
    }
    let t = min(-own_w / (other_w - own_w) + 1e-6, 1.0);
    let position = mix(own.position, other.position, t);
    return Corner(position, own.normal, mix(own.color, other.color, t), mix(own.uvs, other.uvs, t));
}

@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    read_scene();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    let primitive = vertex_index / select(3u, 6u, UNLIT);
    let square = square_corner(vertex_index);
    let first = instance.first_index + primitive * CORNERS;
    var index = vertex_index;
    if UNINDEXED {
        index = indices[first + select(vertex_index % 3u, square.x % CORNERS, UNLIT)];
    }
    var corner = corner_at(index, instance, view);
    if CORNERS == 2u {
        corner = line_end(corner, corner_at(indices[first + 1u - square.x], instance, view), view);
    }

    var out: Varyings;
    out.clip = clip_of(corner, view);
    out.position = vec4f(corner.position, dot(view.depth_from_relative, vec4f(corner.position, 1.0)));
    out.normal = corner.normal;  // if COLOR or NORMAL
    out.stretched_normal = stretched_normal(instance, corner.normal);  // if TURNED_NORMALS
    out.instance = instance_index;  // if MANY_INSTANCES
    out.primitive = primitive;  // if UNINDEXED
    out.weights = select(vec3f(), vec3f(1.0), vec3u(vertex_index % 3u) == vec3u(0u, 1u, 2u));  // if UNINDEXED
    out.color = corner.color;  // if VERTEX_COLORS
    out.uvs = corner.uvs;  // if TEXTURES
    if CORNERS == 1u {
        out.clip = point_corner(out.clip, square, instance.size, view);
    } else if CORNERS == 2u {
        let start = clip_of(corner_at(indices[first], instance, view), view);
        let end = clip_of(corner_at(indices[first + 1u], instance, view), view);
        out.clip = line_corner(out.clip, start, end, square.y, instance.size, view);
    }
    if NUDGED && view.clip_from_relative[3].w == 0.0 {
        out.clip = off_pixel_centres(out.clip);
    }
    out.w = out.clip.w;
    if instance.facing == 0.0 {
        out.clip = vec4f(2.0, 2.0, 2.0, 1.0);
    }
    let material = material_at(instance.material);
    out.material_color = material.color;  // if HANDED_DOWN
    out.ambient = vec4f(material.ambient, f32(material.ambient_albedo));  // if HANDED_DOWN
    out.emissive_and_facing = vec4f(material.emissive, instance.facing);  // if HANDED_DOWN
    out.main_light = view.main_light;  // if HANDED_DOWN
    out.to_main_light = view.to_main_light;  // if HANDED_DOWN
    out.forward = view.depth_from_relative.xyz;  // if HANDED_DOWN
    if VERTEX_STAGE_LIGHTS {
        let albedo = material.color.rgb * corner.color.rgb;
        let front = all_reflected(material, view, corner.position, corner.normal, albedo, Receiver(), false);
        var back = Reflected();
        if instance.culled >= 0.0 || (TURNED_NORMALS && material.two_sided != 0u) {
            back = all_reflected(material, view, corner.position, -corner.normal, albedo, Receiver(), false);
        }
        let channels = transpose(mat4x3f(front.diffuse, front.specular, back.diffuse, back.specular));
        out.lit_red = channels[0];  // if VERTEX_STAGE_LIGHTS
        out.lit_green = channels[1];  // if VERTEX_STAGE_LIGHTS
        out.lit_blue = channels[2];  // if VERTEX_STAGE_LIGHTS
    }
    return out;
}

struct Fragment {
    view: View,
    instance: Instance,
    primitive: u32,
    material: Material,
    surface: Surface,
    from_vertices: Reflected,
    coverage: u32,  // the samples that are left after culling and alpha
}

// A varying at a pixel's centre, and the change over one pixel in x and in y of it divided by w.
// That quotient is linear on the screen, however steeply a triangle is seen.
fn with_slopes(value: vec4f, inverse_w: f32) -> mat3x4f {
    return mat3x4f(value, dpdx(value * inverse_w), dpdy(value * inverse_w));
}

// A varying and its change over one pixel, away from the centre. `inverse_w` has its own slopes.
// Drivers' own centroid interpolation differs from one to the next.
fn moved(at_centre: mat3x4f, inverse_w: vec3f, offset: vec2f) -> mat3x4f {
    var value = at_centre[0];
    var w = 1.0 / inverse_w.x;
    if ANTIALIAS {
        w = 1.0 / dot(inverse_w, vec3f(1.0, offset));
        value = at_centre * (vec3f(inverse_w.x, offset) * w);
    }
    return mat3x4f(value, (at_centre[1] - value * inverse_w.y) * w, (at_centre[2] - value * inverse_w.z) * w);
}

fn fragment_of(in: Varyings, front_facing: bool, covered: u32) -> Fragment {
    read_scene();
    let inverse_w = vec3f(1.0 / in.w, dpdx(1.0 / in.w), dpdy(1.0 / in.w));
    let positions = with_slopes(in.position, inverse_w.x);
    var normals = mat3x4f();
    var weights = mat3x4f();
    var colors = mat3x4f();
    var uvs = mat3x4f();
    var lit = array<mat3x4f, 3>();
    var instance_index = 0u;
    var primitive = 0u;
    normals = with_slopes(vec4f(select(in.normal, vec3f(), UNLIT), 0.0), inverse_w.x);  // if COLOR or NORMAL
    weights = with_slopes(vec4f(in.weights, 0.0), inverse_w.x);  // if UNINDEXED
    colors = with_slopes(in.color, inverse_w.x);  // if VERTEX_COLORS
    uvs = with_slopes(in.uvs, inverse_w.x);  // if TEXTURES
    lit[0] = with_slopes(in.lit_red, inverse_w.x);  // if VERTEX_STAGE_LIGHTS
    lit[1] = with_slopes(in.lit_green, inverse_w.x);  // if VERTEX_STAGE_LIGHTS
    lit[2] = with_slopes(in.lit_blue, inverse_w.x);  // if VERTEX_STAGE_LIGHTS
    instance_index = in.instance;  // if MANY_INSTANCES
    primitive = in.primitive;  // if UNINDEXED

    var view = views[0];
    var instance = instance_at(instance_index, view);
    var material = material_at(instance.material);
    material.color = in.material_color;  // if HANDED_DOWN
    material.ambient = in.ambient.rgb;  // if HANDED_DOWN
    material.ambient_albedo = u32(in.ambient.a);  // if HANDED_DOWN
    material.emissive = in.emissive_and_facing.rgb;  // if HANDED_DOWN
    instance.facing = in.emissive_and_facing.a;  // if HANDED_DOWN
    view.main_light = in.main_light;  // if HANDED_DOWN
    view.to_main_light = in.to_main_light;  // if HANDED_DOWN
    view.depth_from_relative = vec4f(in.forward, view.depth_from_relative.w);  // if HANDED_DOWN

    let side = select(-1.0, 1.0, front_facing) * instance.facing;
    var coverage = covered;
    if CUTOUT {
        let cutoff = select(instance.cutoff, 0.5, SHADOW_PASS && BLENDED);
        for (var sample = 0u; sample < select(1u, 4u, ANTIALIAS); sample++) {
            let offset = centroid_of(1u << sample);
            let uv = moved(uvs, inverse_w, offset);
            let alpha = select(1.0, moved(colors, inverse_w, offset)[0].a, VERTEX_COLORS);
            if alpha_at(material, alpha, Footprint(uv[0], uv[1], uv[2])) < cutoff {
                coverage &= ~(1u << sample);
            }
        }
    }
    if CULL_IN_SHADER && side == instance.culled {
        coverage = 0u;
    }

    let offset = centroid_of(coverage);
    let position = moved(positions, inverse_w, offset);
    let normal = moved(normals, inverse_w, offset);
    let uv = moved(uvs, inverse_w, offset);
    let weight = moved(weights, inverse_w, offset);
    let across = select(HANDEDNESS * cross(position[2].xyz, position[1].xyz), -view.depth_from_relative.xyz, UNLIT);
    var surface = Surface(
        position[0].xyz,
        normal[0].xyz,
        change_of(normal[1].xyz, normal[2].xyz),
        change_of(position[1].xyz, position[2].xyz),
        plane_normal(across, view),
        side,
        select(vec4f(1.0), saturate(moved(colors, inverse_w, offset)[0]), VERTEX_COLORS),
        Footprint(uv[0], uv[1], uv[2]),
        Barycentric(weight[0].xyz, weight[1].xyz, weight[2].xyz),
    );
    surface.side = side_of_normals(material, surface, in.stretched_normal);  // if TURNED_NORMALS
    let terms = transpose(mat3x4f(
        moved(lit[0], inverse_w, offset)[0],
        moved(lit[1], inverse_w, offset)[0],
        moved(lit[2], inverse_w, offset)[0],
    ));
    let is_front = surface.side > 0.0;
    let from_vertices = Reflected(select(terms[2], terms[0], is_front), select(terms[3], terms[1], is_front));
    return Fragment(view, instance, primitive, material, surface, from_vertices, coverage);
}

fn color_of(fragment: Fragment) -> vec4f {
    var from_vertices = fragment.from_vertices;
    if LIGHT_AT_CORNERS && !UNLIT && fragment.material.per_vertex != 0u {
        from_vertices = lit_at_corners(
            fragment.material, fragment.view, fragment.instance, fragment.primitive, fragment.surface,
        );
    }
    let color = shaded(fragment.material, fragment.view, fragment.surface, from_vertices, UNLIT);
    report_cut_loops();
    return color;
}

// The outputs that a pass has targets for come first; the rest are dropped.
struct Outputs {
    @location(COLOR_AT) color: vec4f,
    @location(DEPTH_AT) depth: f32,
    @location(NORMAL_AT) normal: vec4f,
    @location(NODE_ID_AT) node_id: i32,
    @location(FACE_ID_AT) face_id: i32,
    @location(MASK_AT) mask: u32,
}

@fragment
fn single_sample(in: Varyings, @builtin(front_facing) front_facing: bool) -> Outputs {
    let fragment = fragment_of(in, front_facing, 1u);
    var out: Outputs;
    if COLOR {
        out.color = vec4f(encoded(color_of(fragment).rgb), 1.0);
    }
    if DEPTH {
        out.depth = in.position.w;
    }
    if NORMAL {
        out.normal = vec4f(shading_normal(fragment.material, fragment.surface.normal, fragment.surface), 1.0);
    }
    if NODE_ID {
        out.node_id = fragment.instance.node_id;
    }
    if FACE_ID {
        out.face_id = i32(fragment.instance.first_face + fragment.primitive);
    }
    out.mask = 1u;
    if (CUTOUT || CULL_IN_SHADER) && fragment.coverage == 0u {
        discard;
    }
    return out;
}

@fragment
fn multisample(
    in: Varyings, @builtin(front_facing) front_facing: bool, @builtin(sample_mask) covered: u32,
) -> @location(0) vec4f {
    return vec4f(encoded(color_of(fragment_of(in, front_facing, covered)).rgb), 1.0);
}

struct Cutout {
    @location(0) color: vec4f,
    @builtin(sample_mask) coverage: u32,
}

// Apart from `multisample`, because writing the mask turns early depth tests off.
@fragment
fn multisample_cutout(
    in: Varyings, @builtin(front_facing) front_facing: bool, @builtin(sample_mask) covered: u32,
) -> Cutout {
    let fragment = fragment_of(in, front_facing, covered);
    return Cutout(vec4f(encoded(color_of(fragment).rgb), 1.0), fragment.coverage);
}
