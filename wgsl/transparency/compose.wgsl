// The hardware rasteriser's last pass: lay the layers over each opaque sample, and average.
// include transparency/lists.wgsl
// include hardware/cover.wgsl

@group(0) @binding(0) var opaque_color: ColorTexture;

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
        let head = layers[head_word(pixel, textureDimensions(opaque_color).x)];
        var sum = NO_LAYERS;
        if DEEP_LISTS {
            for (var link = head; link != 0u; link = after(link)) {
                sum = with_layer(sum, layer_at(link));
            }
        } else {
            sum = sum_of_list(head);
        }
        if list_is_too_long {
            layers[UNSORTED] = 1u;
        }
        samples = beneath_sum(samples, sum);
    }
    if ANTIALIAS {
        return mean_color(samples);
    }
    return samples[0];
}
