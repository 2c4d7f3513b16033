// The kernels that fill what baked.wgsl reads. They run in the order that they have here.
// include ambient/baked.wgsl

const MOST_STEPS = 1023.0;  // along a chart's side
const OWNER_STRIDE = 32u;
const LEAST_OF_BRIGHTEST = 0.93;
const INSET = 1.0;  // in texels, from the edges of its triangle, of a point that was in a corner
const IN_CORNER = 1u;  // the lowest bit of a side's shares
const BEAD_CLEARANCE = 1.0;  // in texels, by which a neighbour must rise over a bead to block it

// An instance of triangles, or of beads, which count as triangles with no vertices. Threads are numbered through all their triangles, or all their vertices.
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
    // One more than the thread of a triangle. Each vertex has one of its small triangles, if it has any. The
    // nodes follow, and have theirs at the start of each chart and at every OWNER_STRIDE.
    owners: array<atomic<u32>>,
}

@group(1) @binding(0) var<uniform> bake: Bake;
@group(1) @binding(1) var<storage> baked: array<Baked>;
@group(1) @binding(2) var<storage, read_write> nodes: Nodes;
@group(1) @binding(3) var<storage, read_write> entries: array<vec2u>;

// The instance that has a triangle's thread.
fn baked_with(thread: u32) -> Baked {
    var low = 0u;
    for (var left = bake.instance_count; left > 1u; left -= left >> 1u) {
        let middle = low + (left >> 1u);
        low = select(low, middle, baked[middle].first_threads.x <= thread);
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
    let each = baked_with(thread);
    let instance = instances[each.instance];
    let triangle = thread - each.first_threads.x;
    if HAS_BEADS && thread < bake.thread_counts.x && is_among(instance, BEADS) {
        entries[each.first_face_entry + triangle] = bead_entry(instance, triangle);
        return;
    }
    let at = triangle_indices(instance, triangle);
    // A face that another instance of this node draws has collapsed to a point here.
    if thread >= bake.thread_counts.x || all(at == at.yzx) {
        return;
    }
    let corners = corner_offsets(instance, triangle);
    let edges = edge_lengths(corners);
    let apex = select(select(2u, 1u, edges.y < edges.z), 0u, edges.x < min(edges.y, edges.z));
    let flat = flattened(corners, apex);
    let x = thinned(flat.x);
    let y = thinned(flat.y.xyy);
    let lengths = vec2f(x.y - x.x, largest(vec3f(x.zz - x.xy, y.y - y.x))) * (0.5 * scene.occlusion_texels / bake.spacing);
    var chart = Chart(bake.first_vertex_entry + each.first_threads.y - each.first_vertex, vec2u(), 2u);
    if max(lengths.x, lengths.y) > 2.0 && is_finite(edges) && !has_flag(instance, HIDDEN) {
        let steps = vec2u(clamp(ceil(lengths), vec2f(1.0), vec2f(MOST_STEPS)));
        let count = (steps.x + 1u) * (steps.y + 1u);
        let first = atomicAdd(&nodes.taken, count);
        atomicMax(&nodes.needed, first + count);
        let end = min(first + count, bake.most_nodes);
        for (var node = first; node < end; node += OWNER_STRIDE - node % OWNER_STRIDE) {
            atomicStore(&nodes.owners[bake.thread_counts.y + node], thread + 1u);
        }
        chart = Chart(bake.first_node_entry + first, steps, apex);
    } else {
        for (var corner = 0; corner < 3; corner++) {
            atomicMax(&nodes.owners[each.first_threads.y + at[corner] - each.first_vertex], thread + 1u);
        }
    }
    entries[each.first_face_entry + triangle] = packed_chart(chart);
}

// Each end of each axis is looked at from the point of the bead that is nearest to it. What is open gives the
// shares for six normals, along the world's axes and against them.
fn bead_entry(instance: Instance, point: u32) -> vec2u {
    let pose = pose_at(indices[instance.first_index + point], instance, centred_view());
    let local = relative_from_local(instance, centred_view());
    let centre = local * vec4f(pose.position, 1.0);
    let stretch = max(length(local[0]), max(length(local[1]), length(local[2])));
    let reach = length(pose.normal) * stretch + BEAD_CLEARANCE * texel_at(centre);
    var total = mat2x3f(vec3f(1e-6), vec3f(1e-6));
    var open = total;
    for (var end = 0u; end < 2u * scene.occlusion_axis_count; end++) {
        let words = axis_words(end / 2u);
        let mirror = mirror_of(words);
        let way = vec3f(mirror.xy * mirror.z, mirror.z - 1.0) * sign_of(end % 2u == 0u);
        let sightline = sightline_along(end / 2u, words, centre + way * reach, way, 1.0);
        let cosines = mat2x3f(max(way, vec3f()), max(-way, vec3f())) * dot(sightline.light, LUMINANCE);
        total += cosines;
        open += cosines * f32(sightline.is_open);
    }
    let slope = 0.5 * (open[0] / total[0] - open[1] / total[1]);
    let mean = dot(open[0] / total[0] + open[1] / total[1], vec3f(1.0 / 6.0));
    return vec2u(pack2x16float(slope.xy), pack2x16float(vec2f(slope.z, mean)));
}

// The first threads take the vertices, and the others the charts' nodes, whose shares wait past the list's end.
@compute @workgroup_size(64)
fn shade_points(@builtin(global_invocation_id) invocation: vec3u) {
    load_uniforms();
    let thread = thread_of(invocation);
    let vertex_count = bake.thread_counts.y;
    let is_vertex = thread < vertex_count;
    if thread >= vertex_count + atomicLoad(&nodes.needed) || (is_vertex && atomicLoad(&nodes.owners[thread]) == 0u) {
        return;
    }
    var point: PointOnFace;
    if is_vertex {
        point = vertex_point(thread);
    } else {
        point = node_point(chart_node(thread - vertex_count));
    }
    // The maps cannot tell on which side of a wall a point at its very foot lies. So that is tried again,
    // further in. On a curved surface the normal leads out of the corner, and moving would show each triangle.
    var offset = point.corners * point.weights;
    var sides = vec2u();
    var is_in_corner = vec2(true);
    var is_first_try = true;
    var moves: bool;
    loop {
        let found = unblocked_at(offset, point.normal);
        sides = select(sides, packed_sides(found.shares), is_in_corner);
        is_in_corner = select(is_in_corner, found.is_in_corner, is_first_try);
        let moved = inset(point, is_vertex);
        let may_move = is_first_try && point.is_flat && distance(moved, offset) > 0.2 * texel_at(offset);
        moves = may_move && any(is_in_corner & (sides != vec2u()));
        offset = moved;
        is_first_try = false;
        continuing {
            break if !moves;
        }
    }
    let marked = (sides & vec2u(~IN_CORNER)) | vec2u(is_in_corner | (sides == vec2u()));
    entries[bake.first_vertex_entry + thread + select(bake.most_nodes, 0u, is_vertex)] = select(marked, sides, is_vertex);
}

struct PointOnFace {
    corners: mat3x3f,
    weights: vec3f,
    normal: vec3f,
    face_normal: vec3f,
    is_flat: bool,
}

// The size of the coarsest texels that a point may look at.
fn texel_at(offset: vec3f) -> f32 {
    let is_far_out = length(offset) * scene.occlusion_scales.x > 0.5 * scene.occlusion_texels;
    return 1.0 / select(scene.occlusion_scales.x, scene.occlusion_scales.y, is_far_out);
}

// A point's offset once it is about INSET. A node is pushed away from each edge that is near, and so does not slide
// along a sliver. A vertex's triangle has no room for that, so it goes toward the middle and beyond.
fn inset(point: PointOnFace, is_vertex: bool) -> vec3f {
    let corners = point.corners;
    let start = corners * point.weights;
    let reach = INSET * texel_at(start);
    let normal = unit(cross(unit(corners[1] - corners[0]), corners[2] - corners[0]));
    let inward = mat3x3f(
        unit(cross(normal, corners[2] - corners[1])),
        unit(cross(normal, corners[0] - corners[2])),
        unit(cross(normal, corners[1] - corners[0])),
    );
    let distances = vec3f(
        dot(inward[0], start - corners[1]), dot(inward[1], start - corners[2]), dot(inward[2], start - corners[0]),
    );
    var way = vec3f();
    for (var push = 0; push < 8; push++) {
        way += inward * (0.5 * max(reach - distances - way * inward, vec3f()));
    }
    return start + select(way, reach * unit(corners * vec3f(1.0 / 3.0) - start), is_vertex);
}

fn edge_lengths(corners: mat3x3f) -> vec3f {
    return vec3f(distance(corners[1], corners[2]), distance(corners[2], corners[0]), distance(corners[0], corners[1]));
}

fn point_on_face(instance: Instance, triangle: u32, weights: vec3f) -> PointOnFace {
    let at = triangle_indices(instance, triangle);
    let view = centred_view();
    let a = vertex_at(at.x, instance, view);
    let b = vertex_at(at.y, instance, view);
    let c = vertex_at(at.z, instance, view);
    let face = unit(cross(unit(b.position - a.position), c.position - a.position)) * sign_of(!has_flag(instance, MIRRORED));
    let normal = unit_or(mat3x3f(a.normal, b.normal, c.normal) * weights, face);
    let is_flat = all(abs(face * mat3x3f(a.normal, b.normal, c.normal)) > vec3f(0.99999));
    return PointOnFace(mat3x3f(a.position, b.position, c.position), weights, normal, face, is_flat);
}

// A vertex's sides are those of its normal.
fn vertex_point(number: u32) -> PointOnFace {
    let thread = atomicLoad(&nodes.owners[number]) - 1u;
    let each = baked_with(thread);
    let instance = instances[each.instance];
    let triangle = thread - each.first_threads.x;
    let is_own = vec3f(triangle_indices(instance, triangle) == vec3u(each.first_vertex + number - each.first_threads.y));
    return point_on_face(instance, triangle, is_own / dot(is_own, is_own));
}

struct ChartNode {
    instance: Instance,
    triangle: u32,
    chart: Chart,
    flat: Flattened,
    row: u32,
    to_apex: f32,  // the share of the way from the shortest edge
    along: f32,  // and along its row
}

fn chart_node(number: u32) -> ChartNode {
    var marked = number;
    var owner: u32;
    loop {
        owner = atomicLoad(&nodes.owners[bake.thread_counts.y + marked]);
        continuing {
            marked--;
            break if owner != 0u || (marked + 1u) % OWNER_STRIDE == 0u;
        }
    }
    let thread = owner - 1u;
    let each = baked_with(thread);
    var node: ChartNode;
    node.instance = instances[each.instance];
    node.triangle = thread - each.first_threads.x;
    node.chart = unpacked_chart(entries[each.first_face_entry + node.triangle]);
    node.flat = flattened(corner_offsets(node.instance, node.triangle), node.chart.apex);
    let nth = bake.first_node_entry + number - node.chart.first;
    let steps = node.chart.steps;
    node.row = nth / (steps.x + 1u);
    node.to_apex = saturate(unthinned_share(node.flat.y, f32(node.row) / f32(steps.y)));
    node.along = saturate(unthinned_share(row_ends(node.flat, node.to_apex), f32(nth % (steps.x + 1u)) / f32(steps.x)));
    return node;
}

// A node's sides are those of its face.
fn node_point(node: ChartNode) -> PointOnFace {
    let turned = vec3f(vec2f(1.0 - node.along, node.along) * (1.0 - node.to_apex), node.to_apex);
    let weights = apex_last(apex_last(turned, node.chart.apex), node.chart.apex);  // three turns come full circle
    var point = point_on_face(node.instance, node.triangle, weights);
    point.normal *= sign_of(dot(point.normal, point.face_normal) >= 0.0);
    return point;
}

// A node just under something that stands on its triangle is buried, and its darkness would spread to what can be
// seen. So a node in a corner is left not much darker than the brightest beside it.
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
        for (var nth = 0; nth < 3; nth++) {
            let shares = entries[at[nth]];
            front = max(front, unpacked_roots(shares.x));
            back = max(back, unpacked_roots(shares.y));
        }
    }
    let own = entries[bake.most_nodes + bake.first_node_entry + number];
    let least = LEAST_OF_BRIGHTEST * vec2f(own & vec2u(IN_CORNER));
    let lifted = mat2x3f(max(unpacked_roots(own.x), least.x * front), max(unpacked_roots(own.y), least.y * back));
    entries[bake.first_node_entry + number] = packed_sides(lifted);
}
