// The hardware rasteriser's last pass: lay the sorted layers over each opaque sample, and average.
// include transparency/layers.wgsl

@group(0) @binding(0) var<storage> layers: array<u32>;
@group(0) @binding(1) var opaque_color: ColorTexture;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

// `light` is what the layers give, and `clear` the share of the sample that shows through them.
fn beneath_layers(sample: vec4f, light: vec3f, clear: f32) -> vec4f {
    let alpha = 1.0 - clear * (1.0 - sample.a);
    let color = encoded((light + clear * sample.a * decoded(sample.rgb)) / max(alpha, 1e-30));
    return select(vec4f(color, alpha), sample, clear == 1.0);
}

@fragment
fn compose(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let pixel = vec2u(position.xy);
    var samples = mat4x4f(textureLoad(opaque_color, pixel, 0), vec4f(), vec4f(), vec4f());
    if ANTIALIAS {
        samples[1] = textureLoad(opaque_color, pixel, 1);
        samples[2] = textureLoad(opaque_color, pixel, 2);
        samples[3] = textureLoad(opaque_color, pixel, 3);
    }
    if BLENDED {
        var sum = NO_LAYERS;
        var link = layers[head_word(pixel, textureDimensions(opaque_color).x)];
        while link != 0u {
            let at = link * LAYER_WORDS;
            let next = layers[at + NEXT];
            sum = with_layer(sum, next, layers[at + RED_GREEN], layers[at + BLUE_ALPHA]);
            link = next >> 4u;
        }
        samples = mat4x4f(
            beneath_layers(samples[0], sum.light[0], sum.clear[0]),
            beneath_layers(samples[1], sum.light[1], sum.clear[1]),
            beneath_layers(samples[2], sum.light[2], sum.clear[2]),
            beneath_layers(samples[3], sum.light[3], sum.clear[3]),
        );
    }
    if ANTIALIAS {
        return mean_color(samples);
    }
    return samples[0];
}
