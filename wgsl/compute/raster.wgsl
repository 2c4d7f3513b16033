// The compute rasteriser finds the nearest triangle at each sample, for many views at once.
//
// raster_small.wgsl gives each primitive to one thread, which draws it or, if it is large, queues it.
// raster_large.wgsl then gives a workgroup to each tile of each queued primitive.
// Both snap vertices to 1/256 pixel and follow the top-left rule, as hardware does. Each is compiled for one
// kind of primitive, opaque or blended. Behind a lens they test each pixel's ray instead, as lens/wedge.wgsl has it.
// include compute/new_layers.wgsl

const SUBPIXELS = 256;
const TILE = 64u;  // pixels; also the widest triangle whose edge functions fit 32 bits
const GUARD_BAND = 32768.0;  // pixels; vertices beyond it, or behind the eye, are never projected
const UNPROJECTED = 0x7fffffff;
const HAS_WEDGES = BENDS && !HAS_POINTS;

// A sample's place from its pixel's centre, in pixels.
fn sample_place(sample: u32) -> vec2f {
    let is_this = select(vec4f(), vec4f(1.0), samples_in(1u << sample));
    return vec2f(dot(SAMPLES_X, is_this), dot(SAMPLES_Y, is_this));
}

// The same in sub-pixels.
fn sample_offset(sample: u32) -> vec2i {
    return vec2i(sample_place(sample) * f32(SUBPIXELS));
}

fn packed_pixel(pixel: vec2i) -> u32 {
    return u32(pixel.x) | (u32(pixel.y) << 16u);
}

fn unpacked_pixel(bits: u32) -> vec2i {
    return vec2i(vec2u(bits & 0xffffu, bits >> 16u));
}

fn centre_of(pixel: vec2i) -> vec2i {
    return pixel * SUBPIXELS + SUBPIXELS / 2;
}

// Of a bit for each of four samples and one for the centre, those that a pixel has keys for.
fn keyed(samples: vec4<bool>, centre: bool) -> u32 {
    return select(0u, coverage_of(samples), HAS_SAMPLES) | (u32(centre) << CENTRE);
}

fn clip_from_local(instance: Instance, view: View) -> mat4x4f {
    let local = relative_from_local(instance, view);
    let affine = mat4x4f(vec4f(local[0], 0.0), vec4f(local[1], 0.0), vec4f(local[2], 0.0), vec4f(local[3], 1.0));
    let clip = view.clip_from_relative;
    let scale = vec4f(1.0, 1.0, view.depth_key_scale, 1.0);
    return mat4x4f(clip[0] * scale, clip[1] * scale, clip[2] * scale, clip[3] * scale) * affine;
}

// The order of operations is spelled out, so that a vertex lands on the same spot in all its triangles.
fn projected(matrix: mat4x4f, p: vec3f) -> vec4f {
    return fma(matrix[0], vec4f(p.x), fma(matrix[1], vec4f(p.y), fma(matrix[2], vec4f(p.z), matrix[3])));
}

// Columns x, y, z and w, each with a value for the three vertices.
fn clip_vertices(matrix: mat4x4f, triangle: Triangle, view: View) -> mat4x3f {
    if HAS_BANDS {
        let clip = transpose(corners_of(triangle, view).clip);
        return mat4x3f(clip[0], clip[1], clip[2] * view.depth_key_scale, clip[3]);
    }
    let at = triangle_indices(triangle.instance, triangle.index);
    return transpose(mat3x4f(
        projected(matrix, pose_at(at.x, triangle.instance, view).position),
        projected(matrix, pose_at(at.y, triangle.instance, view).position),
        projected(matrix, pose_at(at.z, triangle.instance, view).position),
    ));
}

// For edge functions a x + b y + c that are positive inside: 1 where the top-left rule leaves out a sample
// that lies exactly on the edge, and 0 where it takes it.
fn top_left_bias(a: vec3i, b: vec3i) -> vec3i {
    return select(vec3i(1), vec3i(), (a > vec3i()) | ((a == vec3i()) & (b > vec3i())));
}

// What is being drawn, and for which of the views.
struct Drawn {
    triangle: Triangle,
    id: u32,
    view: View,
    view_index: u32,
    thickness: f32,  // as a depth key, of a sphere at the pixel in hand
}

// `inside` has a bit for each key whose sample is covered. `depth_key` is the value at the pixel's centre, and its
// change over a pixel in x and y.
fn draw_pixel(drawn: Drawn, pixel: vec2i, inside: u32, depth_key: vec3f) {
    var left = inside & select(~0u, ALL_SAMPLES, HAS_EDGES);  // edges are only in the colour, which is the samples'
    if BLENDED && !SHADOW_PASS {
        let at_samples = depth_key.x + depth_key.y * SAMPLES_X + depth_key.z * SAMPLES_Y;
        let in_range = coverage_of((at_samples >= vec4f()) & (at_samples <= vec4f(drawn.view.depth_key_scale)));
        add_layer(drawn.id, drawn.view_index, vec2u(pixel), inside & in_range, depth_key);
        left &= u32(DRAWS_CENTRES) << CENTRE;
    }
    // A GPU is quickest with the samples spelled out, and a CPU when it skips those that no lane has.
    if !ON_CPU && HAS_SAMPLES && !CUTOUT && !BLENDED && !HAS_POINTS {
        if (left & 1u) != 0u { draw_sample(drawn, pixel, 0u, depth_key); }
        if (left & 2u) != 0u { draw_sample(drawn, pixel, 1u, depth_key); }
        if (left & 4u) != 0u { draw_sample(drawn, pixel, 2u, depth_key); }
        if (left & 8u) != 0u { draw_sample(drawn, pixel, 3u, depth_key); }
        if (left & 16u) != 0u { draw_sample(drawn, pixel, 4u, depth_key); }
        return;
    }
    loop {
        let sample = select(0u, firstTrailingBit(left), HAS_SAMPLES);
        if left != 0u {
            draw_sample(drawn, pixel, sample, depth_key);
        }
        continuing {
            left &= left - 1u;
            break if !HAS_SAMPLES || left == 0u;
        }
    }
}

fn draw_sample(drawn: Drawn, pixel: vec2i, sample: u32, over_pixel: vec3f) {
    let depth_key = dot(over_pixel, vec3f(1.0, sample_place(sample)));
    let index = key_index(select(drawn.view_index, drawn.view.shadow_map, SHADOW_PASS), sample, vec2u(pixel));
    // The near and far planes clip here, sample by sample.
    var shows = depth_key >= 0.0 && depth_key <= drawn.view.depth_key_scale;
    // Most points of a cloud are hidden, and a load is quicker than an atomic or a texture. Keys only ever grow,
    // so one that is read too early does no harm.
    if (HAS_POINTS || CUTOUT) && !SHADOW_PASS && shows {
        shows = ((bitcast<u32>(depth_key) << 1u) | 1u) >= upper_word(keys[index]);
    }
    if CUTOUT && shows && (drawn.triangle.instance.alpha_cutoff > 0.0 || (SHADOW_PASS && BLENDED)) {
        let point = point_seen_at(drawn.triangle, drawn.view, vec2f(pixel) + 0.5 + sample_place(sample), 0u, 0u);
        shows = !is_cut_out(primitive_of(drawn.triangle), point, drawn.view);
    }
    if shows {
        let key = (u64(bitcast<u32>(depth_key)) << 33u) | UNSHADED | u64(drawn.id);
        atomicMax(&atomic_keys[index], Key(key >> select(0u, 32u, SHADOW_PASS)));
        if BOTH_SIDES {
            let from_behind = (bitcast<u32>(drawn.view.depth_key_scale - depth_key + drawn.thickness) << 1u) | 1u;
            atomicMax(&atomic_keys[index + u32(image_size.x) * u32(image_size.y)], Key(from_behind));
        }
    }
}

// The corners of a triangle or a line behind a lens, in the camera's axes.
fn wedge_corners(matrix: mat4x4f, triangle: Triangle, view: View) -> mat3x3f {
    return in_camera(transpose(clip_vertices(matrix, triangle, view)));
}

fn draw_wedge_at(drawn: Drawn, wedge: Wedge, pixel: vec2i) {
    let hit = hit_at(wedge, drawn.view, pixel);
    if hit.inside != 0u {
        draw_pixel(drawn, pixel, keyed(samples_in(hit.inside), hit.inside >= CENTRE_BIT), hit.depth_key);
    }
}

// A point in the picture: the pixels that may have a sample in its square, and where that ends, in sub-pixels.
struct Square {
    low: vec2i,
    high: vec2i,
    end: vec2i,
    depth_key: f32,
}

fn square_of(matrix: mat4x4f, point: Triangle, view: View) -> Square {
    let instance = point.instance;
    let clip = projected(matrix, pose_at(indices[instance.first_index + point.index], instance, view).position);
    let middle = square_middle(clip, instance.pixel_width, view, view.depth_key_scale);
    let start = square_start(middle, instance.pixel_width);
    let is_ahead = middle.w > 0.0 && is_finite(vec3f(start, middle.w));
    let end = select(vec2f(), clamp(start + instance.pixel_width, vec2f(), image_size), is_ahead);
    let low = vec2i(clamp(select(vec2f(), start, is_ahead), vec2f(), image_size));
    return Square(low, vec2i(ceil(end)) - 1, vec2i(round(end * f32(SUBPIXELS))), middle.z / middle.w);
}

fn draw_square_at(drawn: Drawn, square: Square, pixel: vec2i) {
    let reach = vec2f(square.end - centre_of(pixel)) / f32(SUBPIXELS);
    let inside = keyed((SAMPLES_X < vec4f(reach.x)) & (SAMPLES_Y < vec4f(reach.y)), all(reach > vec2f()));
    let is_whole = !BLENDED && inside == keyed(vec4(true), true);
    draw_pixel(drawn, pixel, select(inside, 1u << WHOLE_PIXEL, is_whole), vec3f(square.depth_key, 0.0, 0.0));
}

fn draw_bead_at(drawn: Drawn, bead: Bead, pixel: vec2i) {
    let rays = rays_at(drawn.view, pixel);
    if BLENDED && !SHADOW_PASS {
        let inside = bead_coverage(bead, rays);
        let depth_key = bead_hit(bead, rays, centroid_of(inside)).depth_key * drawn.view.depth_key_scale;
        draw_pixel(drawn, pixel, keyed(samples_in(inside), inside >= CENTRE_BIT), vec3f(depth_key, 0.0, 0.0));
        return;
    }
    var through = drawn;
    for (var sample = 0u; sample <= CENTRE; sample++) {
        let hit = bead_hit(bead, rays, sample_place(sample));
        through.thickness = hit.depth_key - hit.far_key;
        if hit.is_hit {
            draw_sample(through, pixel, sample, vec3f(hit.depth_key * drawn.view.depth_key_scale, 0.0, 0.0));
        }
    }
}
