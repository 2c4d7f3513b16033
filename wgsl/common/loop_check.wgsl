// lavapipe allows a thread 65,535 turns of loops in all, and after that silently runs each loop only once.
// So a thread ends by trying one more loop, and sets a flag for Python if that comes out wrong.
// include common/scene.wgsl

@group(0) @binding(13) var loops_were_cut: texture_storage_2d<r32uint, write>;  // if ON_CPU

fn report_cut_loops() {
    if CHECKS_LOOPS && !loops_still_run() {
        // lavapipe waits for earlier work before any shader that has a store to a texture, even a dead one.
        textureStore(loops_were_cut, vec2u(), vec4u(1u));  // if CHECKS_LOOPS
    }
}

fn loops_still_run() -> bool {
    var sum = 0u;
    // The number of turns comes from a buffer, so that no compiler unrolls the loop.
    for (var turn = 0u; turn < scene.loop_check_turns; turn++) {
        sum = 3u * sum + 1u;
    }
    return sum == 13u;
}
