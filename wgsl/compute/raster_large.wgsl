// A workgroup for each tile of each queued primitive.
// include compute/raster.wgsl

// Three edge functions a x + b y + c, in sub-pixels, positive inside. The depth key is linear in them:
// depth_key + dot(slope, their values).
struct Edges {
    a: vec3i,
    b: vec3i,
    c: vec3<i64>,
    depth_key: f32,
    slope: vec3f,
    counter_clockwise: bool,
}

fn queued_with_tile(tile: u32) -> Queued {
    // Most primitives have one tile, which leaves few places to search.
    let further_tiles = queue.tiles - queue.length;
    var low = max(tile, further_tiles) - further_tiles;
    for (var left = min(tile + 1u, queue.length) - low; left > 1u; left -= left >> 1u) {
        let middle = low + (left >> 1u);
        low = select(low, middle, queue.primitives[middle].first_tile <= tile);
    }
    return queue.primitives[low];
}

// Exactly the negative of line_through(q, p), however the compiler fuses the products.
fn line_through(p: vec3f, q: vec3f) -> vec3f {
    let ordered = p.x < q.x || (p.x == q.x && (p.y < q.y || (p.y == q.y && p.z < q.z)));
    return select(-1.0, 1.0, ordered) * cross(select(q, p, ordered), select(p, q, ordered));
}

// An edge between two snapped vertices is exact. Any other is the line through its vertices in
// homogeneous coordinates, which needs no clipping, pinned to the snapped vertex if it has one.
fn edges_of(queued: Queued, clip: mat4x3f, size: vec2f) -> Edges {
    let snapped = queued.x != vec3i(UNPROJECTED);
    let exact = snapped.yzx & snapped.zxy;
    let shrink = 1.0 / max(max(abs(clip[0]), abs(clip[1])), abs(clip[3]));
    let vertices = transpose(mat3x3f(clip[0] * shrink, -clip[1] * shrink, clip[3] * shrink));
    let lines = transpose(mat3x3f(
        line_through(vertices[1], vertices[2]),
        line_through(vertices[2], vertices[0]),
        line_through(vertices[0], vertices[1]),
    ));
    let half = 0.5 * f32(SUBPIXELS) * size;
    let line_a = lines[0] / half.x;
    let line_b = lines[1] / half.y;
    let line_c = lines[2] - lines[0] - lines[1];
    let scale = 0x1p24f / max(max(abs(line_a), abs(line_b)), max(abs(line_c) * 0x1p-34f, vec3f(1e-30)));
    let a = select(vec3i(round(line_a * scale)), queued.y.yzx - queued.y.zxy, exact);
    let b = select(vec3i(round(line_b * scale)), queued.x.zxy - queued.x.yzx, exact);
    let pin_x = vec3<i64>(select(queued.x.zxy, queued.x.yzx, snapped.yzx));
    let pin_y = vec3<i64>(select(queued.y.zxy, queued.y.yzx, snapped.yzx));
    let pinned_c = -(vec3<i64>(a) * pin_x + vec3<i64>(b) * pin_y);
    let c = select(vec3<i64>(line_c * scale), pinned_c, snapped.yzx | snapped.zxy);

    var area = dot(vertices[0], vec3f(lines[0].x, lines[1].x, lines[2].x));
    var depth_key = 0.0;
    // An exact edge function is the homogeneous one times this much.
    let exact_scale = half.x * half.y / (clip[3].yzx * shrink.yzx * clip[3].zxy * shrink.zxy);
    var slope = clip[2] * shrink / select(scale, exact_scale, exact);
    if all(snapped) {
        area = f32(c.x + c.y + c.z);
        let at_vertices = clip[2] / clip[3];
        depth_key = at_vertices.x;
        slope = at_vertices - depth_key;
    }
    let inward = i32(sign(area));
    let inward_c = c * i64(inward) - vec3<i64>(top_left_bias(a * inward, b * inward));
    return Edges(a * inward, b * inward, inward_c, depth_key, slope / abs(area), area < 0.0);
}

fn edges_at(edges: Edges, x: vec3i, y: vec3i) -> vec3<i64> {
    return vec3<i64>(edges.a) * vec3<i64>(x) + vec3<i64>(edges.b) * vec3<i64>(y) + edges.c;
}

fn is_inside(values: vec3<i64>) -> bool {
    return (values.x | values.y | values.z) >= 0li;
}

fn covers(edges: Edges, at_centre: vec3<i64>, sample: u32) -> bool {
    let offset = vec2<i64>(sample_offset(sample));
    return is_inside(at_centre + (vec3<i64>(edges.a) * offset.x + vec3<i64>(edges.b) * offset.y));
}

@compute @workgroup_size(8, BLOCK_ROWS)
fn large(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    load_chunk_uniforms();
    let tile = group.y * GROUPS_PER_ROW + group.x;
    if tile >= queue.tiles {
        return;
    }
    let queued = queued_with_tile(tile);
    let box_low = vec2u(unpacked_pixel(queued.low));
    let box_high = vec2u(unpacked_pixel(queued.high));
    let columns = (box_high.x - box_low.x) / TILE + 1u;
    let nth = tile - queued.first_tile;
    let low = vec2i(box_low + vec2u(nth % columns, nth / columns) * TILE);
    let high = min(low + i32(TILE) - 1, vec2i(box_high));

    let view = view_at(queued.view_index);
    let triangle = triangle_with_id(queued.id, view);
    let matrix = clip_from_local(triangle.instance, view);
    let first = low + vec2i(lane.xy);
    let drawn = Drawn(triangle, queued.id, view, queued.view_index, 0.0);
    if HAS_BEADS {
        let bead = bead_of(triangle.index, triangle.instance, view);
        for (var y = first.y; y <= high.y; y += i32(BLOCK_ROWS)) {
            for (var x = first.x; x <= high.x; x += 8) {
                draw_bead_at(drawn, bead, vec2i(x, y));
            }
        }
    }
    if HAS_SQUARES {
        let square = square_of(matrix, triangle, view);
        for (var y = first.y; y <= high.y; y += i32(BLOCK_ROWS)) {
            for (var x = first.x; x <= high.x; x += 8) {
                draw_square_at(drawn, square, vec2i(x, y));
            }
        }
    }
    if HAS_WEDGES {
        let wedge = wedge_for(wedge_corners(matrix, triangle, view), triangle, view, view.depth_key_scale);
        let box = narrowed(PixelBox(low, high, true), wedge, view);
        for (var y = box.low.y + i32(lane.y); y <= box.high.y; y += i32(BLOCK_ROWS)) {
            for (var x = box.low.x + i32(lane.x); x <= box.high.x; x += 8) {
                draw_wedge_at(drawn, wedge, vec2i(x, y));
            }
        }
    }
    if !HAS_POINTS && !BENDS {
        draw_tile(drawn, edges_of(queued, clip_vertices(matrix, triangle, view), view.size), low, high, first);
    }
    report_cut_loops();
}

// Draw this thread's share of the tile from `low` to `high`, beginning at the pixel `first`.
fn draw_tile(drawn: Drawn, edges: Edges, low: vec2i, high: vec2i, first: vec2i) {
    // For each edge, the corner of the tile that lies farthest inside it.
    let best_x = select(vec3i(low.x), vec3i(high.x + 1), edges.a > vec3i()) * SUBPIXELS;
    let best_y = select(vec3i(low.y), vec3i(high.y + 1), edges.b > vec3i()) * SUBPIXELS;
    let misses_tile = !is_inside(edges_at(edges, best_x, best_y));
    let instance = drawn.triangle.instance;
    if misses_tile || is_culled(instance, shows_front(instance, edges.counter_clockwise)) {
        return;
    }
    let gradient = vec2f(dot(edges.slope, vec3f(edges.a)), dot(edges.slope, vec3f(edges.b))) * f32(SUBPIXELS);
    for (var y = first.y; y <= high.y; y += i32(BLOCK_ROWS)) {
        let start = centre_of(vec2i(first.x, y));
        var at = edges_at(edges, vec3i(start.x), vec3i(start.y));
        for (var x = first.x; x <= high.x; x += 8) {
            let samples = vec4(covers(edges, at, 0u), covers(edges, at, 1u), covers(edges, at, 2u), covers(edges, at, 3u));
            let inside = keyed(samples, is_inside(at));
            if inside != 0u {
                draw_pixel(drawn, vec2i(x, y), inside, vec3f(edges.depth_key + dot(edges.slope, vec3f(at)), gradient));
            }
            at += vec3<i64>(edges.a) * i64(8 * SUBPIXELS);
        }
    }
}
