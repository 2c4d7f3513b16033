// As gather.wgsl, behind a lens.
// include transparency/gather.wgsl
// include hardware/lens.wgsl

@fragment
fn gather_through_lens(in: BoxVaryings, @builtin(sample_mask) covered: u32) {
    let found = through_lens(in, select(1u, covered, ANTIALIAS));
    add_layer(found.fragment, vec2u(in.clip.xy), found.depth_key);
}
