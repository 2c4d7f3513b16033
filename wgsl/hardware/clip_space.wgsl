// Where the hardware rasteriser's vertices land in the picture.
// include surface/vertex.wgsl

// The draw calls stay the same from view to view, so a hidden instance is drawn outside the picture.
fn unless_hidden(clip: vec4f, instance: Instance) -> vec4f {
    return select(clip, vec4f(2.0, 2.0, 2.0, 1.0), has_flag(instance, HIDDEN));
}

// Triangles that cross the eye's plane may meet exactly at a pixel's centre, as when a camera is aimed at a
// room's corner. NVIDIA's GPUs may then give that pixel to none of them. So such a vertex is moved slightly,
// in the direction that settles the tie as the top-left rule would.
fn off_pixel_centres(clip: vec4f, view: View) -> vec4f {
    if !AVOIDS_PIXEL_CENTRES || is_orthographic(view) {
        return clip;
    }
    let pixel = (0.5 * clip.xy / clip.w + 0.5) * image_size;
    let is_tie = all(abs(fract(pixel) - 0.5) < vec2f(0.51 / 256.0));
    return clip + select(vec4f(), vec4f(vec2f(-3.0, 1.0) / 128.0 / image_size * clip.w, 0.0, 0.0), is_tie);
}
