// Shade the triangle that each sample sees, write the outputs, and leave the keys empty.
//
// Where a scene takes several chunks, this runs after each, and colours wait in the keys for the last.
// include visibility.wgsl

@group(2) @binding(0) var<storage, read_write> keys: array<vec2u>;  // lower word first
@group(3) @binding(0) var<uniform> offsets: Offsets;
@group(3) @binding(1) var<storage, read_write> output: array<u32>;

fn is_last_chunk() -> bool {
    return ONE_CHUNK || chunk.is_last != 0u;
}

fn awaits_shading(key: vec2u) -> bool {
    return (key.y & 1u) != 0u;
}

fn packed_color(triangle: Triangle, surface: Surface, view: View) -> u32 {
    let material = material_at(triangle.instance.material);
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

fn resolve_samples(view_index: u32, view: View, pixel: vec2u, at: u32) {
    let first = key_index(view_index, 0u, pixel);
    let stride = u32(view.size.x) * u32(view.size.y);
    let k = array(keys[first], keys[first + stride], keys[first + 2u * stride], keys[first + 3u * stride]);
    let ids = vec4u(k[0].x, k[1].x, k[2].x, k[3].x);
    let flags = vec4u(k[0].y, k[1].y, k[2].y, k[3].y);
    var colors = select(ids, vec4u(pack4x8unorm(scene.background)), (ids | flags) == vec4u());
    var waiting = coverage_of((flags & vec4u(1u)) != vec4u());
    // Each triangle is shaded once, as in multisampling hardware.
    loop {
        if waiting == 0u {
            break;
        }
        let id = ids[firstTrailingBit(waiting)];
        let covered = waiting & coverage_of(ids == vec4u(id));
        let triangle = triangle_with(id, view);
        let surface = surface_at(triangle, view, vec2f(pixel) + 0.5 + centroid_of(covered));
        colors = select(colors, vec4u(packed_color(triangle, surface, view)), samples_in(covered));
        continuing {
            waiting &= ~covered;
            break if waiting == 0u;
        }
    }
    put_back(first, k[0], colors[0]);
    put_back(first + stride, k[1], colors[1]);
    put_back(first + 2u * stride, k[2], colors[2]);
    put_back(first + 3u * stride, k[3], colors[3]);
    if is_last_chunk() {
        output[offsets.color + at] = pack4x8unorm(mean_color(mat4x4f(
            unpack4x8unorm(colors[0]), unpack4x8unorm(colors[1]), unpack4x8unorm(colors[2]), unpack4x8unorm(colors[3]),
        )));
    }
}

fn resolve_centre(view_index: u32, view: View, pixel: vec2u, at: u32) {
    let index = key_index(view_index, COLOR_SAMPLES, pixel);
    let key = keys[index];
    let empty = all(key == vec2u());
    var color = select(key.x, pack4x8unorm(scene.background), empty);
    var depth = 0.0;
    var normal = vec3f();
    var ids = vec2i(-1);
    if awaits_shading(key) {
        let triangle = triangle_with(key.x, view);
        let surface = surface_at(triangle, view, vec2f(pixel) + 0.5);
        if COLOR && !ANTIALIAS {
            color = packed_color(triangle, surface, view);
        }
        depth = dot(view.depth_from_relative, vec4f(surface.position, 1.0));
        normal = shading_normal(material_at(triangle.instance.material), surface.normal, surface);
        ids = vec2i(triangle.instance.node_id, i32(triangle.instance.first_face + triangle.index));
    }
    put_back(index, key, color);
    if COLOR && !ANTIALIAS && is_last_chunk() {
        output[offsets.color + at] = color;
    }
    if awaits_shading(key) || (empty && is_last_chunk()) {
        if DEPTH {
            output[offsets.depth + at] = bitcast<u32>(depth);
        }
        if NORMAL {
            output[offsets.normal + 3u * at] = bitcast<u32>(normal.x);
            output[offsets.normal + 3u * at + 1u] = bitcast<u32>(normal.y);
            output[offsets.normal + 3u * at + 2u] = bitcast<u32>(normal.z);
        }
        if NODE_ID {
            output[offsets.node_id + at] = bitcast<u32>(ids.x);
        }
        if FACE_ID {
            output[offsets.face_id + at] = bitcast<u32>(ids.y);
        }
    }
}

@compute @workgroup_size(64)
fn resolve(@builtin(global_invocation_id) invocation: vec3u) {
    let view = view_at(invocation.z);
    let size = vec2u(views[0].size);
    if invocation.x >= size.x {
        return;
    }
    let at = (view.index * size.y + invocation.y) * size.x + invocation.x;
    if ANTIALIAS {
        resolve_samples(invocation.z, view, invocation.xy, at);
    }
    if HAS_CENTRE {
        resolve_centre(invocation.z, view, invocation.xy, at);
    }
}

// The mask has a byte a pixel, so a thread writes a word of four. Runs before the last `resolve`.
@compute @workgroup_size(64)
fn pack_mask(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let area = u32(views[0].size.x) * u32(views[0].size.y);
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
            let key = keys[key_index((at - start) / area, COLOR_SAMPLES, vec2u()) + (at - start) % area];
            bytes |= u32(any(key != vec2u())) << (8u * byte);
        }
    }
    output[offsets.mask + word] = bytes;
}
