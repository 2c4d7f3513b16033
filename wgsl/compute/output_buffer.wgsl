// The buffer that the compute rasteriser fills. It holds each slot's output as an (N, H, W, ...) array.
// include compute/visibility.wgsl
// include shading/outputs.wgsl

// The first word of each slot's array, for each pass over the picture.
@group(3) @binding(0) var<uniform> offsets_uniform: array<array<vec4u, 2>, 8>;
@group(3) @binding(1) var<storage, read_write> output_words: array<u32>;

var<private> offsets: array<vec4u, 2>;

fn load_resolve_uniforms() {
    load_chunk_uniforms();
    offsets = offsets_uniform[PASS_NUMBER];
}

// A pixel's number among those of all the views in the batch.
fn output_index(view: View, pixel: vec2u) -> u32 {
    let size = vec2u(image_size);
    return (view.index * size.y + pixel.y) * size.x + pixel.x;
}

fn store_color(at: u32, color: u32) {
    if WRITES_COLOR {
        output_words[offsets[0].x + at] = color;
    }
}

// Store the outputs that describe a pixel's centre. Colour and the mask have no words here: they are stored apart.
fn store_outputs(at: u32, bits: Outputs) {
    store_slot(offsets[0].x, OUTPUT_SLOTS[0].words, at, bits[0]);
    store_slot(offsets[0].y, OUTPUT_SLOTS[1].words, at, bits[1]);
    store_slot(offsets[0].z, OUTPUT_SLOTS[2].words, at, bits[2]);
    store_slot(offsets[0].w, OUTPUT_SLOTS[3].words, at, bits[3]);
    store_slot(offsets[1].x, OUTPUT_SLOTS[4].words, at, bits[4]);
    store_slot(offsets[1].y, OUTPUT_SLOTS[5].words, at, bits[5]);
    store_slot(offsets[1].z, OUTPUT_SLOTS[6].words, at, bits[6]);
    store_slot(offsets[1].w, OUTPUT_SLOTS[7].words, at, bits[7]);
}

fn store_slot(offset: u32, words: u32, at: u32, bits: vec4u) {
    let first = offset + words * at;
    if words > 0u { output_words[first] = bits.x; }
    if words > 1u { output_words[first + 1u] = bits.y; }
    if words > 2u { output_words[first + 2u] = bits.z; }
    if words > 3u { output_words[first + 3u] = bits.w; }
}

// What is stored where nothing is drawn.
fn empty_outputs() -> Outputs {
    return Outputs(
        vec4u(OUTPUT_SLOTS[0].empty), vec4u(OUTPUT_SLOTS[1].empty), vec4u(OUTPUT_SLOTS[2].empty),
        vec4u(OUTPUT_SLOTS[3].empty), vec4u(OUTPUT_SLOTS[4].empty), vec4u(OUTPUT_SLOTS[5].empty),
        vec4u(OUTPUT_SLOTS[6].empty), vec4u(OUTPUT_SLOTS[7].empty),
    );
}
