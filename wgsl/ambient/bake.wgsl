// The kernels that fill what baked.wgsl reads. They run in the order that they have here.
// include ambient/baked.wgsl

const MOST_STEPS = 1023.0;  // along a chart's side
const OWNER_STRIDE = 32u;
const LEAST_OF_BRIGHTEST = 0.85;

// An instance of triangles. Threads are numbered through all their triangles, or all their vertices.
struct Baked {
    first_threads: vec2u,
    instance: u32,
    first_face_entry: u32,  // that of its first triangle
    first_vertex: u32,
}

struct Bake {
    thread_counts: vec2u,
    instance_count: u32,
    first_vertex_entry: u32,
    first_node_entry: u32,
    most_nodes: u32,
    spacing: f32,  // of nodes, in texels of the finer maps
}

struct Nodes {
    taken: atomic<u32>,
    needed: atomic<u32>,  // the most that `taken` reached, since that may wrap round
    // One more than the thread of the triangle, at the first node of each chart and at every OWNER_STRIDE.
    owners: array<u32>,
}

@group(1) @binding(0) var<uniform> bake: Bake;
@group(1) @binding(1) var<storage> baked: array<Baked>;
@group(1) @binding(2) var<storage, read_write> nodes: Nodes;
@group(1) @binding(3) var<storage, read_write> entries: array<vec2u>;

const TRIANGLES = 0u;
const VERTICES = 1u;

fn baked_with(thread: u32, kind: u32) -> Baked {
    var low = 0u;
    for (var left = bake.instance_count; left > 1u; left -= left >> 1u) {
        let middle = low + (left >> 1u);
        low = select(low, middle, baked[middle].first_threads[kind] <= thread);
    }
    return baked[low];
}

fn thread_of(invocation: vec3u) -> u32 {
    return invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
}

fn packed_sides(shares: mat2x3f) -> vec2u {
    return vec2u(packed_roots(shares[0]), packed_roots(shares[1]));
}

@compute @workgroup_size(64)
fn make_charts(@builtin(global_invocation_id) invocation: vec3u) {
    load_uniforms();
    let thread = thread_of(invocation);
    let each = baked_with(thread, TRIANGLES);
    let instance = instances[each.instance];
    let triangle = thread - each.first_threads.x;
    let at = triangle_indices(instance, triangle);
    // A face that another instance of this node draws has collapsed to a point here.
    if thread >= bake.thread_counts.x || all(at == at.yzx) {
        return;
    }
    let corners = corner_offsets(instance, triangle);
    let edges = vec3f(distance(corners[1], corners[2]), distance(corners[2], corners[0]), distance(corners[0], corners[1]));
    let apex = select(select(2u, 1u, edges.y > edges.z), 0u, edges.x > max(edges.y, edges.z));
    let flat = flattened(corners, apex);
    let x = thinned(flat.x);
    let y = thinned(flat.y.xyy);
    let lengths = vec2f(x.y - x.x, y.y - y.x) * (0.5 * scene.occlusion_texels / bake.spacing);
    var chart = Chart(bake.first_vertex_entry + each.first_threads.y - each.first_vertex, vec2u(), 2u);
    if max(lengths.x, lengths.y) > 2.0 && is_finite(edges) && !has_flag(instance, HIDDEN) {
        let steps = vec2u(clamp(ceil(lengths), vec2f(1.0), vec2f(MOST_STEPS)));
        let count = (steps.x + 1u) * (steps.y + 1u);
        let first = atomicAdd(&nodes.taken, count);
        atomicMax(&nodes.needed, first + count);
        let end = min(first + count, bake.most_nodes);
        for (var node = first; node < end; node += OWNER_STRIDE - node % OWNER_STRIDE) {
            nodes.owners[node] = thread + 1u;
        }
        chart = Chart(bake.first_node_entry + first, steps, apex);
    }
    entries[each.first_face_entry + triangle] = packed_chart(chart);
}

// The first threads take the vertices, and the others the charts' nodes, whose shares wait past the list's end.
@compute @workgroup_size(64)
fn shade_points(@builtin(global_invocation_id) invocation: vec3u) {
    load_uniforms();
    let thread = thread_of(invocation);
    let vertex_count = bake.thread_counts.y;
    if thread >= vertex_count + atomicLoad(&nodes.needed) {
        return;
    }
    var point: mat3x3f;
    var entry = bake.first_vertex_entry + thread;
    if thread < vertex_count {
        let each = baked_with(thread, VERTICES);
        let vertex = vertex_at(each.first_vertex + thread - each.first_threads.y, instances[each.instance], centred_view());
        point = mat3x3f(vertex.position, vertex.normal, vertex.normal);
    } else {
        point = point_of(chart_node(thread - vertex_count));
        entry += bake.most_nodes;
    }
    entries[entry] = packed_sides(unblocked_shares(point[0], point[1], point[2]));
}

struct ChartNode {
    instance: Instance,
    triangle: u32,
    chart: Chart,
    corners: mat3x3f,
    flat: Flattened,
    row: u32,
    to_apex: f32,  // the share of the way from the longest edge
    along: f32,  // and along its row
}

fn chart_node(number: u32) -> ChartNode {
    var marked = number;
    while nodes.owners[marked] == 0u && marked % OWNER_STRIDE != 0u {
        marked--;
    }
    let thread = nodes.owners[marked] - 1u;
    let each = baked_with(thread, TRIANGLES);
    var node: ChartNode;
    node.instance = instances[each.instance];
    node.triangle = thread - each.first_threads.x;
    node.chart = unpacked_chart(entries[each.first_face_entry + node.triangle]);
    node.corners = corner_offsets(node.instance, node.triangle);
    node.flat = flattened(node.corners, node.chart.apex);
    let nth = bake.first_node_entry + number - node.chart.first;
    let steps = node.chart.steps;
    node.row = nth / (steps.x + 1u);
    node.to_apex = saturate(unthinned_share(node.flat.y, f32(node.row) / f32(steps.y)));
    node.along = saturate(unthinned_share(row_ends(node.flat, node.to_apex), f32(nth % (steps.x + 1u)) / f32(steps.x)));
    return node;
}

// A node's offset, and its normal and its face's, both on the front.
fn point_of(node: ChartNode) -> mat3x3f {
    let turned = vec3f(vec2f(1.0 - node.along, node.along) * (1.0 - node.to_apex), node.to_apex);
    let weights = apex_last(apex_last(turned, node.chart.apex), node.chart.apex);  // three turns come full circle
    let at = triangle_indices(node.instance, node.triangle);
    let view = centred_view();
    let normals = mat3x3f(
        vertex_at(at.x, node.instance, view).normal,
        vertex_at(at.y, node.instance, view).normal,
        vertex_at(at.z, node.instance, view).normal,
    );
    let corners = node.corners;
    let face = unit(cross(unit(corners[1] - corners[0]), corners[2] - corners[0])) * sign_of(!has_flag(node.instance, MIRRORED));
    let normal = unit_or(normals * weights, face);
    return mat3x3f(corners * weights, normal * sign_of(dot(normal, face) >= 0.0), face);
}

// A node in a corner, or just under something that stands on its triangle, is wholly or partly buried. Its darkness
// would spread to what can be seen. So no node is left much darker than the brightest beside it.
@compute @workgroup_size(64)
fn lift_buried_nodes(@builtin(global_invocation_id) invocation: vec3u) {
    load_uniforms();
    let number = thread_of(invocation);
    if number >= atomicLoad(&nodes.needed) {
        return;
    }
    let node = chart_node(number);
    let steps = node.chart.steps;
    let own_ends = row_ends(node.flat, node.to_apex);
    let places = thinned(vec3f(node.flat.x.xy, mix(own_ends.x, own_ends.y, node.along)));
    let beside = places.z + vec3f(-1.0, 0.0, 1.0) * ((places.y - places.x) / f32(steps.x));
    var front = vec3f();
    var back = vec3f();
    for (var row = max(node.row, 1u) - 1u; row <= min(node.row + 1u, steps.y); row++) {
        let ends = thinned(row_ends(node.flat, unthinned_share(node.flat.y, f32(row) / f32(steps.y))).xyy);
        let columns = vec3u(round(saturate((beside - ends.x) / max(ends.y - ends.x, 1e-20)) * f32(steps.x)));
        let at = bake.most_nodes + node.chart.first + row * (steps.x + 1u) + columns;
        let is_near = f32(ends.x <= beside.z && ends.y >= beside.x);  // a sliver's other row may lie far along it
        for (var nth = 0; nth < 3; nth++) {
            let shares = entries[at[nth]];
            front = max(front, is_near * unpacked_roots(shares.x));
            back = max(back, is_near * unpacked_roots(shares.y));
        }
    }
    let own = entries[bake.most_nodes + bake.first_node_entry + number];
    let lifted = mat2x3f(max(unpacked_roots(own.x), LEAST_OF_BRIGHTEST * front), max(unpacked_roots(own.y), LEAST_OF_BRIGHTEST * back));
    entries[bake.first_node_entry + number] = packed_sides(lifted);
}
