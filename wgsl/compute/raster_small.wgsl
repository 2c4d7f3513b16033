// A thread for each few triangles: draw the small ones, and queue the rest.
// include compute/raster.wgsl

@group(2) @binding(2) var<storage, read_write> large_workgroups: vec3u;

fn least(v: vec3i) -> i32 {
    return min(v.x, min(v.y, v.z));
}

fn most(v: vec3i) -> i32 {
    return max(v.x, max(v.y, v.z));
}

fn sample_bit(at_corner: vec3i, a: vec3i, b: vec3i, sample: u32) -> u32 {
    let edges = at_corner + a * sample_offset(sample).x + b * sample_offset(sample).y;
    return u32(sample < KEYS_PER_PIXEL && (edges.x | edges.y | edges.z) >= 0) << sample;
}

// A bit for each of a pixel's keys whose sample is inside, given the edge functions at its corner.
fn covered_samples(at_corner: vec3i, a: vec3i, b: vec3i) -> u32 {
    return sample_bit(at_corner, a, b, 0u) | sample_bit(at_corner, a, b, 1u) | sample_bit(at_corner, a, b, 2u)
        | sample_bit(at_corner, a, b, 3u) | sample_bit(at_corner, a, b, 4u);
}

// A triangle on the sub-pixel grid, with the box of pixels that may have a sample in it.
struct Snapped {
    x: vec3i,
    y: vec3i,
    low: vec2i,
    high: vec2i,
}

fn enqueue(snapped: Snapped, id: u32, view_index: u32) {
    let low = vec2u(snapped.low);
    let high = vec2u(snapped.high);
    let tiles = (high - low) / TILE + 1u;
    let before = atomicAdd(&queue.counts, 0x100000000lu | u64(tiles.x * tiles.y));
    let slot = u32(before >> 32u);
    let end = u32(before) + tiles.x * tiles.y;
    if slot < arrayLength(&queue.triangles) && end <= MOST_TILES {
        let corners = vec2u(low.x, high.x) | (vec2u(low.y, high.y) << vec2u(16u));
        queue.triangles[slot] = Queued(snapped.x, id, snapped.y, u32(before), corners.x, corners.y, view_index);
    } else {
        atomicMax(&queue.most_needed, select(0xffffffffu, slot + 1u, end <= MOST_TILES));
    }
}

fn snap(clip: mat4x3f) -> Snapped {
    let size = image_size;
    let half = 0.5 * f32(SUBPIXELS) * size;
    let exact_x = fma(clip[0] * (1.0 / clip[3]), vec3f(half.x), vec3f(half.x));
    let exact_y = fma(clip[1] * (1.0 / clip[3]), vec3f(-half.y), vec3f(half.y));
    let in_band = (clip[3] > vec3f()) & (max(abs(exact_x), abs(exact_y)) < vec3f(GUARD_BAND * f32(SUBPIXELS)));
    let x = select(vec3i(UNPROJECTED), vec3i(round(exact_x)), in_band);
    let y = select(vec3i(UNPROJECTED), vec3i(round(exact_y)), in_band);
    let margin = select(SUBPIXELS / 2, SUBPIXELS / 8, ANTIALIAS);  // from a pixel's edge to its nearest sample
    let low = (select(vec2i(), vec2i(least(x), least(y)), all(in_band)) + (margin - 1)) >> vec2u(8u);
    let high = (vec2i(most(x), most(y)) - margin) >> vec2u(8u);
    return Snapped(x, y, max(low, vec2i()), min(high, vec2i(size) - 1));
}

// Draw a triangle if it is small, and return whether it is large and may be seen.
fn draw_if_small(clip: mat4x3f, snapped: Snapped, triangle: Triangle, id: u32, view: View, view_index: u32) -> bool {
    let x = snapped.x;
    let y = snapped.y;
    let pixels = snapped.high - snapped.low + 1;
    // Edge k lies opposite vertex k. These overflow only where `narrow` is false.
    let narrow = most(x) != UNPROJECTED && max(most(x) - least(x), most(y) - least(y)) <= i32(TILE) * SUBPIXELS;
    let signed_a = y.yzx - y.zxy;
    let signed_b = x.zxy - x.yzx;
    let signed_area = signed_a.y * signed_b.z - signed_a.z * signed_b.y;
    let faces_away = signed_area == 0 || is_culled(triangle.instance, shows_front(triangle.instance, signed_area < 0));
    let dropped = any(pixels <= vec2i()) || (narrow && faces_away);
    let is_small = narrow && u32(pixels.x * pixels.y) <= MOST_THREAD_PIXELS;
    if is_small && !dropped {
        let a = signed_a * sign(signed_area);
        let b = signed_b * sign(signed_area);
        let bias = top_left_bias(a, b);
        let depth_keys = clip[2] * (1.0 / clip[3]);
        let slope = (depth_keys.yz - depth_keys.x) / f32(abs(signed_area));
        var pixel = snapped.low;
        // This is one loop, not one for rows and one for columns, so that threads whose boxes differ in shape
        // do not wait for each other at the end of every row.
        loop {
            let at_corner = a * (pixel.x * SUBPIXELS - x.yzx) + b * (pixel.y * SUBPIXELS - y.yzx);
            var inside = covered_samples(at_corner - bias, a, b);
            loop {
                let sample = select(0u, firstTrailingBit(inside), ANTIALIAS);
                if inside != 0u {
                    let edges = at_corner + a * sample_offset(sample).x + b * sample_offset(sample).y;
                    let depth_key = depth_keys.x + dot(slope, vec2f(edges.yz));
                    draw_sample(triangle, id, view, view_index, sample, pixel, depth_key);
                }
                continuing {
                    inside &= inside - 1u;
                    break if !ANTIALIAS || inside == 0u;
                }
            }
            continuing {
                pixel = select(pixel + vec2i(1, 0), vec2i(snapped.low.x, pixel.y + 1), pixel.x == snapped.high.x);
                break if pixel.y > snapped.high.y;
            }
        }
    }
    return !is_small && !dropped;
}

fn may_be_seen(clip: mat4x3f) -> bool {
    let w = clip[3];
    let outside = all(clip[0] > w) || all(clip[0] < -w) || all(clip[1] > w) || all(clip[1] < -w) || all(w <= vec3f());
    return !outside && is_finite(clip[0] + clip[1] + w);
}

@compute @workgroup_size(64)
fn small(@builtin(global_invocation_id) invocation: vec3u) {
    load_chunk_uniforms();
    let thread = invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
    let view = view_at(invocation.z);
    if thread >= chunk.threads {
        return;
    }
    let draw = draw_holding(thread, false);
    let copy = select(0u, (thread - draw.first_thread) / draw.threads, MANY_INSTANCES);
    let instance = instance_at(draw.first_instance + copy, view);
    if has_flag(instance, HIDDEN) {
        return;
    }
    let matrix = clip_from_local(instance, view);
    let first_id = draw.first_id + copy * draw.triangles;
    // Neighbouring threads take neighbouring triangles at each turn, so that they read neighbouring memory.
    let own = thread - draw.first_thread - copy * draw.threads;
    let first_lane = own - own % WAVE;
    let lanes = min(WAVE, draw.threads - first_lane);
    let end = min((first_lane + lanes) * THREAD_TRIANGLES, draw.triangles);
    var nth = first_lane * THREAD_TRIANGLES + own % WAVE;
    // A CPU runs both sides of every `if`. To spare small triangles the cost of queueing, the inner loop draws
    // them until it meets a large one, and only then does the outer loop queue that.
    loop {
        var snapped: Snapped;
        var is_large = false;
        loop {
            let triangle = triangle_of(draw, copy, nth, instance);
            let clip = clip_vertices(matrix, triangle, view);
            snapped = snap(clip);
            is_large = draw_if_small(clip, snapped, triangle, first_id + nth, view, invocation.z) && may_be_seen(clip);
            continuing {
                nth += lanes;
                break if is_large || nth >= end;
            }
        }
        if is_large {
            enqueue(snapped, first_id + nth - lanes, invocation.z);
        }
        continuing {
            break if nth >= end;
        }
    }
    report_cut_loops();
}

// Sizes the dispatch for the large triangles, and empties the queue for the next use.
@compute @workgroup_size(1)
fn count_tiles() {
    let counts = select(0lu, atomicLoad(&queue.counts), atomicLoad(&queue.most_needed) == 0u);
    atomicStore(&queue.counts, 0lu);
    let tiles = u32(counts);
    queue.length = u32(counts >> 32u);
    queue.tiles = tiles;
    large_workgroups = vec3u(min(tiles, GROUPS_PER_ROW), (tiles + GROUPS_PER_ROW - 1u) / GROUPS_PER_ROW, 1u);
}
