// The compute rasteriser's last kernel: shade what each sample sees, store the outputs, and empty the keys.
//
// Where a scene takes several chunks, this runs after each, and colours wait in the keys until the last.
// include compute/barycentric.wgsl
// include compute/output_buffer.wgsl

// A list that takes more turns than this to sort is left to the hardware rasteriser. It has about 400 layers.
const MOST_SORTING_TURNS = 8192u;
// Where the normal turns by fewer radians than this over a pixel, the colour at its centre serves its samples.
const MOST_NORMAL_CHANGE = 0.06;

fn is_last_chunk() -> bool {
    return ONE_CHUNK || chunk.is_last != 0u;
}

fn awaits_shading(key: vec2u) -> bool {
    return (key.y & 1u) != 0u;
}

// A sample's own key, or that of a point which covers its whole pixel, if that is nearer.
fn key_at(index: u32, of_point: vec2u) -> vec2u {
    let own = keys[index];
    return select(own, of_point, of_point.y > own.y || (of_point.y == own.y && of_point.x > own.x));
}

fn key_of_point(view_index: u32, pixel: vec2u) -> vec2u {
    if WHOLE_PIXEL == CENTRE {
        return vec2u();
    }
    return keys[key_index(view_index, WHOLE_PIXEL, pixel)];
}

// Empty a key after the last chunk, and before that leave its colour in it. The colour's alpha is set so that
// even a black surface at the far plane has a key other than 0.
fn update_key(index: u32, key: vec2u, color: u32) {
    if any(key != vec2u()) {
        keys[index] = select(vec2u(color | 0xff000000u, key.y & ~1u), vec2u(), is_last_chunk());
    }
}

// How many vertices the triangle with the id `other` shares with this one, whose indices are `own`.
fn shared_vertices(triangle: Triangle, own: vec3u, id: u32, other: u32) -> u32 {
    if other == id || other - triangle.first_instance_id >= triangle.instance_ids {
        return 3u * u32(other == id);
    }
    let its = triangle_indices(triangle.instance, triangle.index + other - id);
    return countOneBits(coverage_of(vec4((own == its) | (own == its.yzx) | (own == its.zxy), false)));
}

// The samples whose triangles run on smoothly from the one at the centre, given how many vertices each shares
// with it. Triangles across a crease or a seam share none. One is enough only where the triangle is small.
fn smooth_samples(material: Material, point: Point, surface: Surface, in_common: vec4u) -> u32 {
    let shows_edges = is_flat_shaded(material) || (WIREFRAME && material.wire_color.a > 0.0);
    let is_small = max(largest(point.dx.barycentric), largest(point.dy.barycentric)) > 0.125;
    let needed = select(select(2u, 1u, is_small), 3u, shows_edges);
    return select(0u, coverage_of(in_common >= vec4u(needed)), surface.normal_change < MOST_NORMAL_CHANGE);
}

// Sort a pixel's layers, lay them over its samples, and empty its list.
fn beneath_own_list(samples: mat4x4f, index: u32) -> mat4x4f {
    let head = atomicLoad(&heads[index]);
    if head == 0u {
        return samples;
    }
    atomicStore(&heads[index], 0u);
    let merge = sorted_further(first_merge(head, 1u), MOST_SORTING_TURNS);
    if merge.stage != SORTED {
        queue.has_unsorted_list = 1u;
    }
    return beneath_list(samples, select(0u, merge.head, merge.stage == SORTED));
}

fn resolve_pixel(view_index: u32, view: View, pixel: vec2u, at: u32) {
    let first = key_index(view_index, 0u, pixel);
    let stride = key_index(0u, 1u, vec2u());
    let of_point = key_of_point(view_index, pixel);
    let key = key_at(first + CENTRE * stride, of_point);
    var samples = array<vec2u, 4>();
    if HAS_SAMPLES {
        samples = array(
            key_at(first, of_point), key_at(first + stride, of_point),
            key_at(first + 2u * stride, of_point), key_at(first + 3u * stride, of_point),
        );
    }
    if of_point.y != 0u {
        keys[first + WHOLE_PIXEL * stride] = vec2u();
    }
    let ids = vec4u(samples[0].x, samples[1].x, samples[2].x, samples[3].x);
    let upper_words = vec4u(samples[0].y, samples[1].y, samples[2].y, samples[3].y);
    let background = pack4x8unorm(scene.background);
    var colors = select(ids, vec4u(background), (ids | upper_words) == vec4u());
    var color = select(key.x, background, all(key == vec2u()));
    var outputs = empty_outputs();

    // The centre is shaded first. Unless its colour serves all four samples, each triangle that they see is then
    // shaded once, as hardware would.
    var at_centre = awaits_shading(key);
    var waiting = coverage_of((upper_words & vec4u(1u)) != vec4u());
    var in_common = vec4u();
    if HAS_SAMPLES && at_centre {
        let triangle = triangle_with_id(key.x, view);
        let own = triangle_indices(triangle.instance, triangle.index);
        in_common = vec4u(
            shared_vertices(triangle, own, key.x, ids[0]),
            shared_vertices(triangle, own, key.x, ids[1]),
            shared_vertices(triangle, own, key.x, ids[2]),
            shared_vertices(triangle, own, key.x, ids[3]),
        );
    }
    loop {
        if !at_centre && waiting == 0u {
            break;
        }
        let is_centre = at_centre || !HAS_SAMPLES;
        let id = select(ids[firstTrailingBit(waiting) & 3u], key.x, is_centre);
        var covered = waiting & coverage_of(ids == vec4u(id));
        let triangle = triangle_with_id(id, view);
        let primitive = primitive_of(triangle);
        // A cutout may cover a sample that shows something farther, but then it has a hole there.
        let nearer = coverage_of(upper_words > vec4u(upper_words[firstTrailingBit(covered) & 3u]));
        let maybe_hidden = select(ALL_SAMPLES, nearer, triangle.instance.alpha_cutoff > 0.0);
        let point = point_seen_at(triangle, view, vec2f(pixel) + 0.5, select(covered, 0u, is_centre), maybe_hidden);
        let surface = surface_at(primitive, point, view);
        if is_centre {
            let is_smooth = (waiting & smooth_samples(primitive.material, point, surface, in_common)) == ALL_SAMPLES;
            covered = select(0u, waiting, is_smooth);
            outputs = outputs_at(surface, vec4f());
        }
        if WRITES_COLOR && (covered != 0u || !HAS_SAMPLES) {
            color = pack4x8unorm(opaque_pixel(shade(primitive, surface, view)));
            colors = select(colors, vec4u(color), samples_in(covered));
        }
        continuing {
            at_centre = false;
            waiting &= ~covered;
            break if !HAS_SAMPLES || waiting == 0u;
        }
    }

    update_key(first + CENTRE * stride, key, color);
    if HAS_SAMPLES {
        update_key(first, samples[0], colors[0]);
        update_key(first + stride, samples[1], colors[1]);
        update_key(first + 2u * stride, samples[2], colors[2]);
        update_key(first + 3u * stride, samples[3], colors[3]);
        var seen = mat4x4f(
            unpack4x8unorm(colors[0]), unpack4x8unorm(colors[1]), unpack4x8unorm(colors[2]), unpack4x8unorm(colors[3]),
        );
        if LAYERS && is_last_chunk() {
            seen = beneath_own_list(seen, head_index(view_index, pixel));
        }
        color = pack4x8unorm(mean_color(seen));
    }
    if is_last_chunk() {
        store_color(at, color);
    }
    if ONE_CHUNK || awaits_shading(key) || (all(key == vec2u()) && is_last_chunk()) {
        store_outputs(at, outputs);
    }
}

fn is_background(view_index: u32, pixel: vec2u) -> bool {
    var words = keys[key_index(view_index, 0u, pixel)].y;
    if HAS_SAMPLES {
        words |= keys[key_index(view_index, 1u, pixel)].y | keys[key_index(view_index, 2u, pixel)].y;
        words |= keys[key_index(view_index, 3u, pixel)].y | keys[key_index(view_index, CENTRE, pixel)].y;
    }
    if LAYERS {
        words |= atomicLoad(&heads[head_index(view_index, pixel)]);
    }
    return (words | key_of_point(view_index, pixel).y) == 0u;
}

// Store the background down a column from `pixel`, and return the first row in which something is drawn.
fn past_background(view_index: u32, view: View, pixel: vec2u, end: u32) -> u32 {
    var y = pixel.y;
    loop {
        let empty = y < end && is_background(view_index, vec2u(pixel.x, y));
        if empty {
            store_outputs(output_index(view, vec2u(pixel.x, y)), empty_outputs());
            store_color(output_index(view, vec2u(pixel.x, y)), pack4x8unorm(scene.background));
        }
        continuing {
            y += u32(empty);
            break if !empty;
        }
    }
    return y;
}

// A thread takes a few rows of one column. A CPU runs both sides of every `if`, so only a loop can spare it
// from shading the background.
@compute @workgroup_size(64)
fn resolve(@builtin(global_invocation_id) invocation: vec3u) {
    load_resolve_uniforms();
    let view = view_at(invocation.z);
    let size = vec2u(image_size);
    var pixel = invocation.xy * vec2u(1u, RESOLVE_ROWS);
    let end = select(0u, min(pixel.y + RESOLVE_ROWS, size.y), pixel.x < size.x);
    let skips = RESOLVE_ROWS > 1u && ONE_CHUNK;
    if skips {
        pixel.y = past_background(invocation.z, view, pixel, end);
    }
    loop {
        if pixel.y < end {
            resolve_pixel(invocation.z, view, pixel, output_index(view, pixel));
        }
        pixel.y++;
        if skips {
            pixel.y = past_background(invocation.z, view, pixel, end);
        }
        continuing {
            break if RESOLVE_ROWS == 1u || pixel.y >= end;
        }
    }
    report_cut_loops();
}

// The mask has a byte a pixel, so a thread writes a word for four pixels. This runs before the last `resolve`.
@compute @workgroup_size(64)
fn pack_mask(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) groups: vec3u) {
    load_resolve_uniforms();
    let area = u32(image_size.x) * u32(image_size.y);
    let start = views[0].index * area;
    let end = start + groups.z * area;
    let word = start / 4u + (invocation.z * groups.y + invocation.y) * groups.x * 64u + invocation.x;
    if 4u * word >= end {
        return;
    }
    // The views before these may have filled part of the first word.
    var bytes = 0u;
    if 4u * word < start {
        bytes = output_words[offsets[MASK_SLOT / 4u][MASK_SLOT % 4u] + word];
    }
    for (var byte = 0u; byte < 4u; byte++) {
        let at = 4u * word + byte;
        if at >= start && at < end {
            let view_index = (at - start) / area;
            let pixel = vec2u((at - start) % area, 0u);  // rows follow each other, so one long row will do
            let key = key_at(key_index(view_index, CENTRE, pixel), key_of_point(view_index, pixel));
            bytes |= u32(any(key != vec2u())) << (8u * byte);
        }
    }
    output_words[offsets[MASK_SLOT / 4u][MASK_SLOT % 4u] + word] = bytes;
}
