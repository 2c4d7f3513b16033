// As gather.wgsl, for what is found in a box.
// include transparency/gather.wgsl
// include hardware/boxes.wgsl

@fragment
fn gather_in_box(in: BoxVaryings, @builtin(sample_mask) covered: u32) {
    let found = found_in_box(in, select(1u, covered, ANTIALIAS));
    add_layer(found.fragment, vec2u(in.clip.xy), found.depth_key);
}
