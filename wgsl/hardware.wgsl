// The hardware rasteriser's vertex and fragment shaders. Core WebGPU only.
//
// CORNERS is the number of indices in a primitive. Triangles are drawn through the index buffer unless
// UNINDEXED, which gives each its own three vertices and so tells the fragment shader which one it is.
// include surface.wgsl

const UNLIT = CORNERS != 3u;
// The vertex stage knows neither a pixel's shadow nor a face's normal.
const VERTEX_STAGE_LIGHTS = PER_VERTEX && !LIGHT_AT_CORNERS && !UNLIT;

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    @location(2) @interpolate(flat) instance_and_primitive: vec2u,
    @location(3) @interpolate(perspective, centroid) color: vec4f,
    @location(4) uvs: vec4f,
    @location(5) weights: vec3f,
    // Reflected light for the front, then for the back.
    @location(6) @interpolate(perspective, centroid) lit_red: vec4f,
    @location(7) @interpolate(perspective, centroid) lit_green: vec4f,
    @location(8) @interpolate(perspective, centroid) lit_blue: vec4f,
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
    return Corner(mix(own.position, other.position, t), own.normal, mix(own.color, other.color, t), mix(own.uvs, other.uvs, t));
}

@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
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
    out.position = corner.position;
    out.normal = corner.normal;
    out.instance_and_primitive = vec2u(instance_index, select(0u, primitive, UNINDEXED));
    out.color = corner.color;
    out.uvs = corner.uvs;
    if CORNERS == 1u {
        out.clip = point_corner(out.clip, square, instance.size, view);
    } else if CORNERS == 2u {
        let start = clip_of(corner_at(indices[first], instance, view), view);
        let end = clip_of(corner_at(indices[first + 1u], instance, view), view);
        out.clip = line_corner(out.clip, start, end, square.y, instance.size, view);
    } else if UNINDEXED {
        out.weights = select(vec3f(), vec3f(1.0), vec3u(vertex_index % 3u) == vec3u(0u, 1u, 2u));
    }
    if instance.facing == 0.0 {
        out.clip = vec4f(2.0, 2.0, 2.0, 1.0);
    }
    if VERTEX_STAGE_LIGHTS {
        let material = material_at(instance.material);
        let albedo = material.color.rgb * corner.color.rgb;
        let front = all_reflected(material, view, corner.position, corner.normal, albedo, Receiver(), false);
        var back = Reflected();
        if instance.culled >= 0.0 {
            back = all_reflected(material, view, corner.position, -corner.normal, albedo, Receiver(), false);
        }
        let channels = transpose(mat4x3f(front.diffuse, front.specular, back.diffuse, back.specular));
        out.lit_red = channels[0];
        out.lit_green = channels[1];
        out.lit_blue = channels[2];
    }
    return out;
}

struct Fragment {
    instance: Instance,
    material: Material,
    surface: Surface,
    coverage: u32,  // the samples that are left after culling and alpha
}

fn moved(footprint: Footprint, offset: vec2f) -> Footprint {
    return Footprint(footprint.uvs + footprint.dx * offset.x + footprint.dy * offset.y, footprint.dx, footprint.dy);
}

fn fragment_of(in: Varyings, front_facing: bool, covered: u32) -> Fragment {
    let view = views[0];
    let instance = instance_at(in.instance_and_primitive.x, view);
    let material = material_at(instance.material);
    let side = select(-1.0, 1.0, front_facing) * instance.facing;
    let position_dx = dpdx(in.position);
    let position_dy = dpdy(in.position);
    let alpha_slope = vec2f(dpdx(in.color.a), dpdy(in.color.a));
    let footprint = Footprint(in.uvs, dpdx(in.uvs), dpdy(in.uvs));
    var barycentric = Barycentric(in.weights, dpdx(in.weights), dpdy(in.weights));

    var coverage = covered;
    if CUTOUT {
        let cutoff = select(instance.cutoff, 0.5, SHADOW_PASS && BLENDED);
        for (var sample = 0u; sample < select(1u, 4u, ANTIALIAS); sample++) {
            let offset = select(vec2f(), vec2f(SAMPLES_X[sample], SAMPLES_Y[sample]), ANTIALIAS);
            let vertex_alpha = in.color.a + select(0.0, dot(alpha_slope, offset), covered == ALL_SAMPLES);
            if alpha_at(material, vertex_alpha, moved(footprint, offset)) < cutoff {
                coverage &= ~(1u << sample);
            }
        }
    }
    if CULL_IN_SHADER && side == instance.culled {
        coverage = 0u;
    }

    var offset = vec2f();
    if ANTIALIAS {
        offset = centroid_of(coverage);
    }
    barycentric.weights += barycentric.dx * offset.x + barycentric.dy * offset.y;
    let position = in.position + position_dx * offset.x + position_dy * offset.y;
    var plane = -view.depth_from_relative.xyz;
    if !UNLIT {
        plane = unit(cross(position_dy, position_dx));
    }
    let normal = select(in.normal, vec3f(), UNLIT);
    let color = select(vec4f(1.0), in.color, VERTEX_COLORS);
    let surface = Surface(position, normal, plane, side, color, moved(footprint, offset), barycentric);
    return Fragment(instance, material, surface, coverage);
}

fn color_of(in: Varyings, fragment: Fragment) -> vec4f {
    var from_vertices = Reflected();
    if VERTEX_STAGE_LIGHTS {
        let terms = transpose(mat3x4f(in.lit_red, in.lit_green, in.lit_blue));
        let front = fragment.surface.side > 0.0;
        from_vertices = Reflected(select(terms[2], terms[0], front), select(terms[3], terms[1], front));
    } else if PER_VERTEX && !UNLIT && fragment.material.per_vertex != 0u {
        let triangle = in.instance_and_primitive.y;
        from_vertices = lit_at_corners(fragment.material, views[0], fragment.instance, triangle, fragment.surface);
    }
    return shaded(fragment.material, views[0], fragment.surface, from_vertices, UNLIT);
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
        out.color = vec4f(encoded(color_of(in, fragment).rgb), 1.0);
    }
    if DEPTH {
        out.depth = dot(views[0].depth_from_relative, vec4f(in.position, 1.0));
    }
    if NORMAL {
        out.normal = vec4f(shading_normal(fragment.material, fragment.surface.normal, fragment.surface), 1.0);
    }
    if NODE_ID {
        out.node_id = fragment.instance.node_id;
    }
    if FACE_ID {
        out.face_id = i32(fragment.instance.first_face + in.instance_and_primitive.y);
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
    return vec4f(encoded(color_of(in, fragment_of(in, front_facing, covered)).rgb), 1.0);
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
    return Cutout(vec4f(encoded(color_of(in, fragment).rgb), 1.0), fragment.coverage);
}
