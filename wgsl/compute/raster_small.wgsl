// A thread for each few primitives. It draws the smallest by itself and queues the large ones. On a GPU, those in
// between are shared out in its workgroup: neighbouring lanes then take neighbouring pixels, whose keys the
// memory system serves together.
// include compute/raster.wgsl

fn least(v: vec3i) -> i32 {
    return min(v.x, min(v.y, v.z));
}

fn most(v: vec3i) -> i32 {
    return max(v.x, max(v.y, v.z));
}

fn is_inside(at_centre: vec3i, a: vec3i, b: vec3i, sample: u32) -> bool {
    let edges = at_centre + a * sample_offset(sample).x + b * sample_offset(sample).y;
    return (edges.x | edges.y | edges.z) >= 0;
}

// A bit for each of a pixel's keys whose sample is inside, given the edge functions at its centre.
fn covered_samples(at: vec3i, a: vec3i, b: vec3i) -> u32 {
    let samples = vec4(is_inside(at, a, b, 0u), is_inside(at, a, b, 1u), is_inside(at, a, b, 2u), is_inside(at, a, b, 3u));
    return keyed(samples, is_inside(at, a, b, 4u));
}

// So many pixels of a box that is `width` wide, as columns and rows.
fn as_step(pixels: u32, width: i32) -> vec2i {
    let rows = i32((f32(pixels) + 0.5) / f32(width));
    return vec2i(i32(pixels) - rows * width, rows);
}

// A triangle on the sub-pixel grid, with the box of pixels that may have a sample in it.
struct Snapped {
    x: vec3i,
    y: vec3i,
    low: vec2i,
    high: vec2i,
}

// A triangle that its workgroup draws together.
struct Shared {
    x: vec3i,
    id: u32,
    y: vec3i,
    low: u32,
    depth_keys: vec3f,
    high: u32,
}

const TRACES = HAS_WEDGES || HAS_BEADS;
const MOST_SQUARE_PIXELS = 128u;  // of a point that one thread draws by itself
const SHARES = MOST_SHARED_PIXELS > 0u && !HAS_SQUARES;
// One thread takes all the triangles of a line. Behind a lens, the first stands for the rest.
const PARTS = select(select(2u, 8u, HAS_JOINTS), 1u, BENDS || !HAS_BANDS);
const SHARED_PARTS = min(PARTS, 2u);  // there is no room for the fans, and they are small
var<workgroup> shared_triangles: array<Shared, select(1u, 64u * THREAD_TRIANGLES * SHARED_PARTS, SHARES)>;
var<workgroup> shared_count: atomic<u32>;

fn enqueue(snapped: Snapped, id: u32, view_index: u32) {
    let tiles = vec2u(snapped.high - snapped.low) / TILE + 1u;
    let slot = atomicAdd(&queue.arrivals, 1u);
    if slot < arrayLength(&queue.primitives) {
        queue.primitives[slot] = Queued(
            snapped.x, id, snapped.y, tiles.x * tiles.y, packed_pixel(snapped.low), packed_pixel(snapped.high), view_index,
        );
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

// Twice a triangle's area in sub-pixels, if it is no wider than a tile. It is negative if counter-clockwise.
fn signed_area_of(snapped: Snapped) -> i32 {
    let x = snapped.x;
    let y = snapped.y;
    return (y.z - y.x) * (x.y - x.x) - (y.x - y.y) * (x.x - x.z);
}

// Draw the pixel `first` of a triangle's box, and from there on each that comes `step` later.
fn draw_box(drawn: Drawn, snapped: Snapped, depth_keys: vec3f, first: vec2i, step: vec2i) {
    let x = snapped.x;
    let y = snapped.y;
    let signed_area = signed_area_of(snapped);
    // Edge k lies opposite vertex k.
    let a = (y.yzx - y.zxy) * sign(signed_area);
    let b = (x.zxy - x.yzx) * sign(signed_area);
    let bias = top_left_bias(a, b);
    let slope = (depth_keys.yz - depth_keys.x) / f32(abs(signed_area));
    let gradient = vec2f(dot(slope, vec2f(a.yz)), dot(slope, vec2f(b.yz))) * f32(SUBPIXELS);
    var pixel = first;
    loop {
        let at_centre = a * (centre_of(pixel).x - x.yzx) + b * (centre_of(pixel).y - y.yzx);
        let depth_key = vec3f(depth_keys.x + dot(slope, vec2f(at_centre.yz)), gradient);
        draw_pixel(drawn, pixel, covered_samples(at_centre - bias, a, b), depth_key);
        continuing {
            pixel = later_pixel(pixel, step, snapped.low, snapped.high);
            break if pixel.y > snapped.high.y;
        }
    }
}

// Draw or share a triangle if it is small, and return whether it is large and may be seen.
fn draw_if_small(clip: mat4x3f, snapped: Snapped, triangle: Triangle, id: u32, view: View, view_index: u32) -> bool {
    let x = snapped.x;
    let y = snapped.y;
    let sides = snapped.high - snapped.low + 1;
    let pixels = u32(sides.x * sides.y);
    let narrow = most(x) != UNPROJECTED && max(most(x) - least(x), most(y) - least(y)) <= i32(TILE) * SUBPIXELS;
    let signed_area = signed_area_of(snapped);
    let faces_away = signed_area == 0 || is_culled(triangle.instance, shows_front(triangle.instance, signed_area < 0));
    let dropped = any(sides <= vec2i()) || (narrow && faces_away);
    let is_small = narrow && pixels <= max(MOST_THREAD_PIXELS, MOST_SHARED_PIXELS);
    if is_small && !dropped {
        let depth_keys = clip[2] * (1.0 / clip[3]);
        if SHARES && pixels > MOST_THREAD_PIXELS && triangle.index % PARTS < SHARED_PARTS {
            let slot = atomicAdd(&shared_count, 1u);
            shared_triangles[slot] = Shared(x, id, y, packed_pixel(snapped.low), depth_keys, packed_pixel(snapped.high));
        } else {
            draw_box(Drawn(triangle, id, view, view_index, 0.0), snapped, depth_keys, snapped.low, vec2i(1, 0));
        }
    }
    return !is_small && !dropped;
}

// What is found by the rays of the pixels in a box: a bead, or else a wedge behind a lens.
struct Traced {
    wedge: Wedge,
    bead: Bead,
    box: PixelBox,
}

fn traced_of(matrix: mat4x4f, triangle: Triangle, view: View, lens: Lens) -> Traced {
    var traced: Traced;
    if HAS_BEADS {
        traced.bead = bead_of(triangle.index, triangle.instance, view);
        traced.box = box_round(traced.bead, view);
    } else {
        let corners = wedge_corners(matrix, triangle, view);
        traced.wedge = wedge_for(corners, triangle, view, view.depth_key_scale);
        traced.box = projected_box(corners, traced.wedge, lens);
    }
    return traced;
}

// As `draw_box`.
fn trace_box(drawn: Drawn, traced: Traced, box: PixelBox, first: vec2i, step: vec2i) {
    var pixel = first;
    loop {
        if HAS_BEADS {
            draw_bead_at(drawn, traced.bead, pixel);
        } else {
            draw_wedge_at(drawn, traced.wedge, pixel);
        }
        continuing {
            pixel = later_pixel(pixel, step, box.low, box.high);
            break if pixel.y > box.high.y;
        }
    }
}

// As `draw_if_small`.
fn trace_if_small(drawn: Drawn, traced: Traced) -> bool {
    let box = traced.box;
    let sides = max(box.high - box.low + 1, vec2i());
    let pixels = u32(sides.x * sides.y);
    let is_small = pixels <= max(MOST_THREAD_PIXELS, MOST_SHARED_PIXELS);
    if is_small && pixels != 0u {
        if SHARES && pixels > MOST_THREAD_PIXELS {
            let slot = atomicAdd(&shared_count, 1u);
            shared_triangles[slot] = Shared(vec3i(), drawn.id, vec3i(), packed_pixel(box.low), vec3f(), packed_pixel(box.high));
        } else {
            trace_box(drawn, traced, box, box.low, vec2i(1, 0));
        }
    }
    return !is_small;
}

// Each run of SHARING_LANES threads takes one triangle at a time.
fn draw_shared_triangles(lane: u32, view: View, view_index: u32) {
    let count = atomicLoad(&shared_count);
    for (var slot = lane / SHARING_LANES; slot < count; slot += 64u / SHARING_LANES) {
        let each = shared_triangles[slot];
        let snapped = Snapped(each.x, each.y, unpacked_pixel(each.low), unpacked_pixel(each.high));
        let sides = snapped.high - snapped.low + 1;
        let first = snapped.low + as_step(lane % SHARING_LANES, sides.x);
        var drawn = Drawn(Triangle(), each.id, view, view_index, 0.0);
        if CUTOUT || TRACES {
            drawn.triangle = triangle_with_id(each.id, view);
        }
        let step = as_step(SHARING_LANES, sides.x);
        if TRACES && first.y <= snapped.high.y {
            let traced = traced_of(clip_from_local(drawn.triangle.instance, view), drawn.triangle, view, Lens());
            trace_box(drawn, traced, PixelBox(snapped.low, snapped.high, true), first, step);
        }
        if !TRACES && first.y <= snapped.high.y {
            draw_box(drawn, snapped, each.depth_keys, first, step);
        }
    }
}

// As `draw_if_small`, for a square.
fn draw_square_if_small(square: Square, point: Triangle, id: u32, view: View, view_index: u32) -> bool {
    let sides = max(square.high - square.low + 1, vec2i());
    let pixels = u32(sides.x * sides.y);
    if pixels != 0u && pixels <= MOST_SQUARE_PIXELS {
        var pixel = square.low;
        loop {
            draw_square_at(Drawn(point, id, view, view_index, 0.0), square, pixel);
            continuing {
                pixel = later_pixel(pixel, vec2i(1, 0), square.low, square.high);
                break if pixel.y > square.high.y;
            }
        }
    }
    return pixels > MOST_SQUARE_PIXELS;
}

fn may_be_seen(clip: mat4x3f) -> bool {
    let w = clip[3];
    let outside = all(clip[0] > w) || all(clip[0] < -w) || all(clip[1] > w) || all(clip[1] < -w) || all(w <= vec3f());
    return !outside && is_finite(clip[0] + clip[1] + w);
}

@compute @workgroup_size(64)
fn small(@builtin(global_invocation_id) invocation: vec3u, @builtin(local_invocation_index) lane: u32) {
    load_chunk_uniforms();
    let thread = chunk.first_thread + invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
    let view = view_at(invocation.z);
    if SHARES {
        atomicStore(&shared_count, 0u);  // not every driver starts it at zero
        workgroupBarrier();
    }
    let lens = lens_of(view);
    if thread < chunk.end_thread {
        draw_own_primitives(thread, view, invocation.z, lens);
    }
    if SHARES {
        workgroupBarrier();
        draw_shared_triangles(lane, view, invocation.z);
    }
    report_cut_loops();
}

fn draw_own_primitives(thread: u32, view: View, view_index: u32, lens: Lens) {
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
    let bits = triangle_bits(instance);
    let end = min((first_lane + lanes) * THREAD_TRIANGLES, draw.triangles >> bits);
    var nth = first_lane * THREAD_TRIANGLES + own % WAVE;
    var part = 0u;
    // A CPU runs both sides of every `if`. To spare small triangles the cost of queueing, the inner loop draws
    // them until it meets a large one, and only then does the outer loop queue that.
    loop {
        var snapped: Snapped;
        var traced: Traced;
        var id: u32;
        var is_large = false;
        loop {
            if HAS_EDGES && part == 0u {
                nth = next_shown_edge(nth, lanes, end, draw.first_triangle >> bits, instance, view);
            }
            id = first_id + (nth << bits) + part;
            let triangle = triangle_of(draw, copy, id - first_id, instance);
            if HAS_SQUARES {
                let square = square_of(matrix, triangle, view);
                snapped = Snapped(vec3i(), vec3i(), square.low, square.high);
                is_large = draw_square_if_small(square, triangle, id, view, view_index);
            }
            if TRACES {
                traced = traced_of(matrix, triangle, view, lens);
                is_large = trace_if_small(Drawn(triangle, id, view, view_index, 0.0), traced);
            }
            if !HAS_POINTS && !BENDS {
                let clip = clip_vertices(matrix, triangle, view);
                snapped = snap(clip);
                is_large = draw_if_small(clip, snapped, triangle, id, view, view_index) && may_be_seen(clip);
            }
            continuing {
                part = (part + 1u) % PARTS;
                nth += select(0u, lanes, part == 0u);
                break if is_large || nth >= end;
            }
        }
        if TRACES && is_large {
            var box = traced.box;
            if HAS_WEDGES && !box.is_found {
                box = narrowed(box, traced.wedge, view);
            }
            snapped = Snapped(vec3i(), vec3i(), box.low, box.high);
            is_large = !is_empty(box);
        }
        if is_large {
            enqueue(snapped, id, view_index);
        }
        continuing {
            break if nth >= end;
        }
    }
}

// Most edges of a mesh do not show, and this passes over them for far less than making their bands would take.
// It stops at the last before `end`.
fn next_shown_edge(start: u32, step: u32, end: u32, first: u32, instance: Instance, view: View) -> u32 {
    let matrix = picture_from_local(instance, view);
    var nth = start;
    var skips: bool;
    loop {
        let at = line_indices(first + nth, instance);
        skips = is_smooth_edge(at) & (side_of_faces(at, matrix, instance, view) == 0.0) & (nth + step < end);
        continuing {
            nth += select(0u, step, skips);
            break if !skips;
        }
    }
    return nth;
}
