// Lists the faces that draw_thin.wgsl has to draw. They are few, even in a scan of millions.
// include mask/thin.wgsl

const THIN_WIDTH = 1.5;  // texels; a wider triangle all but always holds a centre

@group(0) @binding(3) var<storage> face_count: u32;
@group(0) @binding(4) var<storage, read_write> found_faces: array<u32>;
@group(0) @binding(5) var<storage, read_write> thin_draw: atomic<u32>;  // an indirect draw's count of vertices

@compute @workgroup_size(64)
fn find(@builtin(global_invocation_id) thread: vec3u) {
    let face = thread.x + thread.y * 64u * GROUPS_PER_ROW;
    if face >= face_count {
        return;
    }
    let spine = spine_of(face);
    // Such a spine reaches only the neighbours of a used texel, which are never marked.
    let adds_nothing = all(abs(spine.to_end) < vec2f(1.0)) && has_used_centre(vec2i(floor(spine.middle)));
    if spine.width < THIN_WIDTH && !adds_nothing {
        found_faces[atomicAdd(&thin_draw, SPINE_VERTICES) / SPINE_VERTICES] = face;
    }
}
