// Shade the triangle that each sample sees, write the outputs, and leave the keys empty.
//
// Where a scene takes several chunks, this runs after each, and colours wait in the keys for the last.
// include visibility.wgsl

@group(2) @binding(0) var<storage, read_write> keys: array<vec2u>;  // lower word first
@group(3) @binding(0) var<uniform> offsets_row: Offsets;
@group(3) @binding(1) var<storage, read_write> output: array<u32>;

var<private> offsets: Offsets;

const MOST_BEND = 0.06;  // radians over a pixel, up to which its centre's colour serves its samples

fn is_last_chunk() -> bool {
    return ONE_CHUNK || chunk.is_last != 0u;
}

fn awaits_shading(key: vec2u) -> bool {
    return (key.y & 1u) != 0u;
}

fn packed_color(triangle: Triangle, material: Material, surface: Surface, view: View) -> u32 {
    var from_vertices = Reflected();
    if PER_VERTEX && material.per_vertex != 0u {
        from_vertices = lit_at_corners(material, view, triangle.instance, triangle.index, surface);
    }
    return pack4x8unorm(vec4f(encoded(shaded(material, view, surface, from_vertices, false).rgb), 1.0));
}

// Every key that was drawn keeps a bit set, even at the far plane with a black colour: alpha's.
fn put_back(index: u32, key: vec2u, color: u32) {
    if any(key != vec2u()) {
        keys[index] = select(vec2u(color | 0xff000000u, key.y & ~1u), vec2u(), is_last_chunk());
    }
}

// What is seen at a pixel's centre, but for its colour.
struct Centre {
    depth: f32,
    normal: vec3f,
    ids: vec2i,
}

fn write_centre(at: u32, centre: Centre) {
    if DEPTH {
        output[offsets.depth + at] = bitcast<u32>(centre.depth);
    }
    if NORMAL {
        output[offsets.normal + 3u * at] = bitcast<u32>(centre.normal.x);
        output[offsets.normal + 3u * at + 1u] = bitcast<u32>(centre.normal.y);
        output[offsets.normal + 3u * at + 2u] = bitcast<u32>(centre.normal.z);
    }
    if NODE_ID {
        output[offsets.node_id + at] = bitcast<u32>(centre.ids.x);
    }
    if FACE_ID {
        output[offsets.face_id + at] = bitcast<u32>(centre.ids.y);
    }
}

// How many vertices the triangle with the id `other` shares with this one, whose indices are `own`.
fn shared_vertices(triangle: Triangle, own: vec3u, id: u32, other: u32) -> u32 {
    if other == id || other - triangle.siblings.x >= triangle.siblings.y {
        return 3u * u32(other == id);
    }
    let its = triangle_indices(triangle.instance, triangle.index + other - id);
    return countOneBits(coverage_of(vec4((own == its) | (own == its.yzx) | (own == its.zxy), false)));
}

// The samples whose triangles run on smoothly from the one at the centre, so that its colour serves them.
// A crease or a seam splits vertices. One shared vertex is enough only where the triangle is small.
fn smooth_with(material: Material, surface: Surface, in_common: vec4u) -> u32 {
    let has_edges = (FACETED && material.faceted != 0u) || (WIREFRAME && material.wire_color.a > 0.0);
    let is_small = max(largest(surface.barycentric.dx), largest(surface.barycentric.dy)) > 0.125;
    let needed = select(select(2u, 1u, is_small), 3u, has_edges);
    return select(0u, coverage_of(in_common >= vec4u(needed)), surface.bend < MOST_BEND);
}

fn resolve_pixel(view_index: u32, view: View, pixel: vec2u, at: u32) {
    let first = key_index(view_index, 0u, pixel);
    let stride = u32(image_size.x) * u32(image_size.y);
    let key = keys[first + CENTRE * stride];
    var k = array<vec2u, 4>();
    if ANTIALIAS {
        k = array(keys[first], keys[first + stride], keys[first + 2u * stride], keys[first + 3u * stride]);
    }
    let ids = vec4u(k[0].x, k[1].x, k[2].x, k[3].x);
    let flags = vec4u(k[0].y, k[1].y, k[2].y, k[3].y);
    let background = pack4x8unorm(scene.background);
    var colors = select(ids, vec4u(background), (ids | flags) == vec4u());
    var color = select(key.x, background, all(key == vec2u()));
    var centre = Centre(0.0, vec3f(), vec2i(-1));

    // The centre is shaded first, then each other surface in the pixel once, as hardware would.
    var at_centre = awaits_shading(key);
    var waiting = coverage_of((flags & vec4u(1u)) != vec4u());
    var in_common = vec4u();
    if ANTIALIAS && at_centre {
        let triangle = triangle_with(key.x, view);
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
        let is_centre = at_centre || !ANTIALIAS;
        let id = select(ids[firstTrailingBit(waiting) & 3u], key.x, is_centre);
        var covered = waiting & coverage_of(ids == vec4u(id));
        let triangle = triangle_with(id, view);
        let material = material_at(triangle.instance.material);
        // Where a cutout covers a sample that shows something farther, it has a hole.
        let nearer = coverage_of(flags > vec4u(flags[firstTrailingBit(covered) & 3u]));
        let behind = select(ALL_SAMPLES, nearer, triangle.instance.cutoff > 0.0);
        var surface = surface_at(triangle, view, vec2f(pixel) + 0.5, select(covered, 0u, is_centre), behind);
        surface.side = side_of_normals(material, surface, stretched_normal(triangle.instance, surface.normal));
        if is_centre {
            covered = select(0u, waiting, (waiting & smooth_with(material, surface, in_common)) == ALL_SAMPLES);
            centre = Centre(
                dot(view.depth_from_relative, vec4f(surface.position, 1.0)),
                shading_normal(material, surface.normal, surface),
                vec2i(triangle.instance.node_id, i32(triangle.instance.first_face + triangle.index)),
            );
        }
        if COLOR {
            color = packed_color(triangle, material, surface, view);
            colors = select(colors, vec4u(color), samples_in(covered));
        }
        continuing {
            at_centre = false;
            waiting &= ~covered;
            break if !ANTIALIAS || waiting == 0u;
        }
    }

    put_back(first + CENTRE * stride, key, color);
    if ANTIALIAS {
        put_back(first, k[0], colors[0]);
        put_back(first + stride, k[1], colors[1]);
        put_back(first + 2u * stride, k[2], colors[2]);
        put_back(first + 3u * stride, k[3], colors[3]);
        color = pack4x8unorm(mean_color(mat4x4f(
            unpack4x8unorm(colors[0]), unpack4x8unorm(colors[1]), unpack4x8unorm(colors[2]), unpack4x8unorm(colors[3]),
        )));
    }
    if COLOR && is_last_chunk() {
        output[offsets.color + at] = color;
    }
    if ONE_CHUNK || awaits_shading(key) || (all(key == vec2u()) && is_last_chunk()) {
        write_centre(at, centre);
    }
}

fn output_index(view: View, pixel: vec2u) -> u32 {
    let size = vec2u(image_size);
    return (view.index * size.y + pixel.y) * size.x + pixel.x;
}

fn is_background(view_index: u32, pixel: vec2u) -> bool {
    var words = keys[key_index(view_index, 0u, pixel)].y;
    if ANTIALIAS {
        words |= keys[key_index(view_index, 1u, pixel)].y | keys[key_index(view_index, 2u, pixel)].y;
        words |= keys[key_index(view_index, 3u, pixel)].y | keys[key_index(view_index, CENTRE, pixel)].y;
    }
    return words == 0u;
}

// Write the background down a column from `pixel`, and return the first row that has more.
fn past_background(view_index: u32, view: View, pixel: vec2u, end: u32) -> u32 {
    var y = pixel.y;
    loop {
        let empty = y < end && is_background(view_index, vec2u(pixel.x, y));
        if empty {
            write_centre(output_index(view, vec2u(pixel.x, y)), Centre(0.0, vec3f(), vec2i(-1)));
            if COLOR {
                output[offsets.color + output_index(view, vec2u(pixel.x, y))] = pack4x8unorm(scene.background);
            }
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
    read_chunk();
    offsets = offsets_row;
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

// The mask has a byte a pixel, so a thread writes a word of four. Runs before the last `resolve`.
@compute @workgroup_size(64)
fn pack_mask(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) groups: vec3u) {
    read_chunk();
    offsets = offsets_row;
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
        bytes = output[offsets.mask + word];
    }
    for (var byte = 0u; byte < 4u; byte++) {
        let at = 4u * word + byte;
        if at >= start && at < end {
            let key = keys[key_index((at - start) / area, CENTRE, vec2u()) + (at - start) % area];
            bytes |= u32(any(key != vec2u())) << (8u * byte);
        }
    }
    output[offsets.mask + word] = bytes;
}
