// The compute rasteriser's last kernel: shade what each sample sees, store the outputs, and empty the keys.
//
// Where a scene takes several chunks, this runs after each, and colours wait in the keys until the last.
// include compute/output_buffer.wgsl
// include ambient/ground.wgsl

// Where the normal turns by fewer radians than this over a pixel, the colour at its centre serves its samples.
const MOST_NORMAL_CHANGE = 0.06;

fn is_last_chunk() -> bool {
    return ONE_CHUNK || chunk.is_last != 0u;
}

// What a pixel's samples see: the lower and upper words of their keys, and the key of its centre.
struct PixelKeys {
    ids: vec4u,
    upper_words: vec4u,
    centre: u64,
    has_point: bool,
    head: u32,  // of its list of layers
}

fn keys_of(view_index: u32, pixel: vec2u) -> PixelKeys {
    var found: PixelKeys;
    // A point that covers the whole pixel counts for each sample, where it is the nearer.
    var of_point = 0lu;
    if WHOLE_PIXEL != CENTRE {
        of_point = keys[key_index(view_index, WHOLE_PIXEL, pixel)];
    }
    found.has_point = of_point != 0lu;
    found.centre = max(keys[key_index(view_index, CENTRE, pixel)], of_point);
    if HAS_SAMPLES {
        let samples = max(vec4(of_point), vec4(
            keys[key_index(view_index, 0u, pixel)], keys[key_index(view_index, 1u, pixel)],
            keys[key_index(view_index, 2u, pixel)], keys[key_index(view_index, 3u, pixel)],
        ));
        found.ids = vec4u(samples);
        found.upper_words = vec4u(samples >> vec4u(32u));
    }
    if LAYERS && is_last_chunk() {
        found.head = atomicLoad(&heads[head_index(view_index, pixel)]);
    }
    return found;
}

// Empty a key after the last chunk, and before that leave its colour in it. The colour's alpha is set so that
// even a black surface at the far plane has a key other than 0.
fn update_key(index: u32, id: u32, upper: u32, color: u32) {
    if (id | upper) != 0u {
        keys[index] = select((u64(upper & ~1u) << 32u) | u64(color | 0xff000000u), 0lu, is_last_chunk());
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

fn resolve_pixel(view_index: u32, view: View, pixel: vec2u, found: PixelKeys, background: u32) {
    let ids = found.ids;
    let upper_words = found.upper_words;
    let centre_id = u32(found.centre);
    let awaits_shading = (found.centre & UNSHADED) != 0lu;
    var colors = select(ids, vec4u(background), (ids | upper_words) == vec4u());
    var color = select(centre_id, background, found.centre == 0lu);
    var outputs = empty_outputs();

    // The centre is shaded first. Unless its colour serves all four samples, each triangle that they see is then
    // shaded once, as hardware would.
    var at_centre = awaits_shading;
    var waiting = coverage_of((upper_words & vec4u(1u)) != vec4u());
    var in_common = vec4u();
    if HAS_SAMPLES && at_centre {
        let triangle = triangle_with_id(centre_id, view);
        let own = triangle_indices(triangle.instance, triangle.index);
        in_common = vec4u(
            shared_vertices(triangle, own, centre_id, ids[0]),
            shared_vertices(triangle, own, centre_id, ids[1]),
            shared_vertices(triangle, own, centre_id, ids[2]),
            shared_vertices(triangle, own, centre_id, ids[3]),
        );
    }
    loop {
        if !at_centre && waiting == 0u {
            break;
        }
        let is_centre = at_centre || !HAS_SAMPLES;
        let id = select(ids[firstTrailingBit(waiting) & 3u], centre_id, is_centre);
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

    if found.has_point {
        keys[key_index(view_index, WHOLE_PIXEL, pixel)] = 0lu;
    }
    update_key(key_index(view_index, CENTRE, pixel), centre_id, upper_word(found.centre), color);
    if HAS_SAMPLES {
        update_key(key_index(view_index, 0u, pixel), ids[0], upper_words[0], colors[0]);
        update_key(key_index(view_index, 1u, pixel), ids[1], upper_words[1], colors[1]);
        update_key(key_index(view_index, 2u, pixel), ids[2], upper_words[2], colors[2]);
        update_key(key_index(view_index, 3u, pixel), ids[3], upper_words[3], colors[3]);
        var seen = mat4x4f(
            unpack4x8unorm(colors[0]), unpack4x8unorm(colors[1]), unpack4x8unorm(colors[2]), unpack4x8unorm(colors[3]),
        );
        if LAYERS && found.head != 0u {
            seen = beneath_sum(seen, sum_of_list(found.head));
            atomicStore(&heads[head_index(view_index, pixel)], 0u);
            if list_is_too_long {
                queue.has_unsorted_list = 1u;
            }
        }
        color = pack4x8unorm(mean_color(seen));
    }
    if is_last_chunk() {
        store_color(output_index(view, pixel), color);
    }
    if ONE_CHUNK || awaits_shading || (found.centre == 0lu && is_last_chunk()) {
        store_outputs(output_index(view, pixel), outputs);
    }
}

fn is_background(found: PixelKeys) -> bool {
    return found.centre == 0lu && all(found.upper_words == vec4u()) && found.head == 0u;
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
    loop {
        var found: PixelKeys;
        var background = pack4x8unorm(scene.background);
        loop {
            found = keys_of(invocation.z, min(pixel, size - 1u));
            if GROUND && (found.centre == 0lu || (HAS_SAMPLES && any((found.ids | found.upper_words) == vec4u()))) {
                background = pack4x8unorm(background_at(min(pixel, size - 1u), view));
            }
            var skips = RESOLVE_ROWS > 1u && ONE_CHUNK && pixel.y < end && is_background(found);
            if skips {
                store_outputs(output_index(view, pixel), empty_outputs());
                store_color(output_index(view, pixel), background);
            }
            continuing {
                pixel.y += u32(skips);
                break if !skips;
            }
        }
        if pixel.y < end {
            resolve_pixel(invocation.z, view, pixel, found, background);
        }
        continuing {
            pixel.y++;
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
            bytes |= u32(keys_of(view_index, pixel).centre != 0lu) << (8u * byte);
        }
    }
    output_words[offsets[MASK_SLOT / 4u][MASK_SLOT % 4u] + word] = bytes;
}
