// A thread for each few triangles: draw the small ones, and queue the rest.
// include raster.wgsl

@group(2) @binding(2) var<storage, read_write> large_groups: vec3u;

fn least(v: vec3i) -> i32 {
    return min(v.x, min(v.y, v.z));
}

fn most(v: vec3i) -> i32 {
    return max(v.x, max(v.y, v.z));
}

fn enqueue(x: vec3i, y: vec3i, low: vec2u, high: vec2u, id: u32, view_index: u32) {
    let tiles = (high - low) / TILE + 1u;
    let before = atomicAdd(&queue.counts, 0x100000000lu | u64(tiles.x * tiles.y));
    let slot = u32(before >> 32u);
    let end = u32(before) + tiles.x * tiles.y;
    if slot < arrayLength(&queue.triangles) && end <= MOST_TILES {
        queue.triangles[slot] = Queued(x, id, y, u32(before), low.x | (low.y << 16u), high.x | (high.y << 16u), view_index);
    } else {
        atomicMax(&queue.most_needed, select(0xffffffffu, slot + 1u, end <= MOST_TILES));
    }
}

fn draw_or_enqueue(clip: mat4x3f, triangle: Triangle, id: u32, view_index: u32) {
    let size = view_at(view_index).size;
    let half = 0.5 * f32(SUBPIXELS) * size;
    let inverse_w = 1.0 / clip[3];
    let exact_x = fma(clip[0] * inverse_w, vec3f(half.x), vec3f(half.x));
    let exact_y = fma(clip[1] * inverse_w, vec3f(-half.y), vec3f(half.y));
    let in_band = (clip[3] > vec3f()) & (max(abs(exact_x), abs(exact_y)) < vec3f(GUARD_BAND * f32(SUBPIXELS)));
    let x = select(vec3i(UNPROJECTED), vec3i(round(exact_x)), in_band);
    let y = select(vec3i(UNPROJECTED), vec3i(round(exact_y)), in_band);
    let box_low = select(vec2i(), vec2i(least(x), least(y)), all(in_band));
    let box_high = vec2i(most(x), most(y));

    // The pixels that have a sample inside the box.
    let margin = select(SUBPIXELS / 2, SUBPIXELS / 8, ANTIALIAS);
    let last_pixel = vec2i(size) - 1;
    let low = max((box_low + (margin - 1)) >> vec2u(8u), vec2i());
    let high = min((box_high - margin) >> vec2u(8u), last_pixel);
    let pixels = high - low + 1;

    // Edge k lies opposite corner k. These overflow only where `narrow` is false.
    let narrow = all(in_band) && all(box_high - box_low <= vec2i(i32(TILE) * SUBPIXELS));
    let signed_a = y.yzx - y.zxy;
    let signed_b = x.zxy - x.yzx;
    let signed_area = signed_a.y * signed_b.z - signed_a.z * signed_b.y;
    let dropped = narrow && (signed_area == 0 || is_culled(triangle.instance, signed_area < 0));
    if any(pixels <= vec2i()) || dropped {
        return;
    }
    if !narrow || u32(pixels.x * pixels.y) > MOST_THREAD_PIXELS {
        let w = clip[3];
        let outside = all(clip[0] > w) || all(clip[0] < -w) || all(clip[1] > w) || all(clip[1] < -w) || all(w <= vec3f());
        if !outside && is_finite(clip[0] + clip[1] + w) {
            enqueue(x, y, vec2u(low), vec2u(high), id, view_index);
        }
        return;
    }

    let a = signed_a * sign(signed_area);
    let b = signed_b * sign(signed_area);
    let bias = left_out(a, b);
    let nearness = clip[2] * inverse_w;
    let slope = (nearness.yz - nearness.x) / f32(abs(signed_area));
    var pixel = low;
    var sample = 0u;
    // One flat loop keeps the lanes of a wave busy when their boxes differ in shape.
    loop {
        let at = pixel * SUBPIXELS + sample_offset(sample);
        let edges = a * (at.x - x.yzx) + b * (at.y - y.yzx);
        if all(edges >= bias) {
            draw_sample(triangle, id, view_index, sample, pixel, nearness.x + dot(slope, vec2f(edges.yz)));
        }
        continuing {
            let pixel_done = sample == KEYS_PER_PIXEL - 1u;
            let row_done = pixel_done && pixel.x == high.x;
            sample = select(sample + 1u, 0u, pixel_done);
            pixel = select(pixel + vec2i(i32(pixel_done), 0), vec2i(low.x, pixel.y + 1), row_done);
            break if pixel.y > high.y;
        }
    }
}

@compute @workgroup_size(64)
fn small(@builtin(global_invocation_id) invocation: vec3u) {
    let thread = invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
    if thread >= chunk.threads {
        return;
    }
    let view = view_at(invocation.z);
    let draw = draw_holding(thread, false);
    let copy = select((thread - draw.first_thread) / draw.threads, 0u, ONE_INSTANCE);
    let instance = instance_at(draw.first_instance + copy, view);
    if instance.facing == 0.0 {
        return;
    }
    let matrix = clip_from_local(instance, view);
    var nth = thread - draw.first_thread - copy * draw.threads;
    loop {
        let triangle = Triangle(instance, draw.first_triangle + nth);
        let id = draw.first_id + copy * draw.triangles + nth;
        draw_or_enqueue(clip_corners(matrix, triangle, view), triangle, id, invocation.z);
        continuing {
            nth += draw.threads;
            break if nth >= draw.triangles;
        }
    }
}

// Sizes the dispatch for the large triangles, and empties the queue for the next use.
@compute @workgroup_size(1)
fn count_tiles() {
    let counts = select(0lu, atomicLoad(&queue.counts), atomicLoad(&queue.most_needed) == 0u);
    atomicStore(&queue.counts, 0lu);
    let tiles = u32(counts);
    queue.length = u32(counts >> 32u);
    queue.tiles = tiles;
    large_groups = vec3u(min(tiles, GROUPS_PER_ROW), (tiles + GROUPS_PER_ROW - 1u) / GROUPS_PER_ROW, 1u);
}
