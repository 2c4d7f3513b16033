// Laying a pixel's list of layers over its samples, nearest first.
// include transparency/layers.wgsl

@group(1) @binding(0) var<storage, read_write> layers: array<u32>;

fn word(link: u32, field: u32) -> u32 {
    return layers[link * LAYER_WORDS + field];
}

fn after(link: u32) -> u32 {
    return word(link, NEXT) >> 4u;
}

// A layer's words, from the one that counts least in ordering it to the one that counts most. Colour breaks ties,
// so the result never depends on the order in which fragments arrived.
fn layer_at(link: u32) -> vec4u {
    return vec4u(word(link, NEXT), word(link, BLUE_ALPHA), word(link, RED_GREEN), word(link, DEPTH_KEY));
}

fn is_nearer(layer: vec4u, other: vec4u) -> bool {
    return coverage_of(layer > other) > coverage_of(layer < other);
}

// For each sample, the light that some layers give, and the share of what lies behind that shows through.
struct Layered {
    light: mat4x3f,
    clear: vec4f,
}

const NO_LAYERS = Layered(mat4x3f(), vec4f(1.0));

// Add a layer behind the others.
fn with_layer(sum: Layered, layer: vec4u) -> Layered {
    let color = vec4f(unpack2x16unorm(layer.z), unpack2x16unorm(layer.y));
    let share = select(vec4f(), sum.clear * color.a, samples_in(layer.x));
    let light = mat4x3f(color.rgb * share.x, color.rgb * share.y, color.rgb * share.z, color.rgb * share.w);
    return Layered(sum.light + light, sum.clear - share);
}

// A list is walked once for every eight of its layers, and at most this many steps are taken: enough for 250.
const MOST_STEPS = 8192u;
var<private> list_is_too_long: bool;

// What a place in a sorted row holds once a layer has been put into the row, given that place and the one before.
fn after_insertion(layer: vec4u, ahead: vec4u, here: vec4u) -> vec4u {
    return select(here, select(layer, ahead, is_nearer(layer, ahead)), is_nearer(layer, here));
}

// Sum a list that is in any order. Each walk finds the nearest eight that are left, in registers: most lists need
// one walk, and sorting them where they lie would take ten times the loads.
fn sum_of_list(head: u32) -> Layered {
    var sum = NO_LAYERS;
    var last = vec4u(0xffffffffu);
    var steps = 0u;
    loop {
        var nearest = array<vec4u, 8>();
        var are_more = false;
        for (var link = head; link != 0u && steps < MOST_STEPS; steps++) {
            var layer = layer_at(link);
            link = layer.x >> 4u;
            layer = select(vec4u(), layer, is_nearer(last, layer));
            are_more |= layer.x != 0u && nearest[7].x != 0u;
            nearest = array(
                after_insertion(layer, last, nearest[0]), after_insertion(layer, nearest[0], nearest[1]),
                after_insertion(layer, nearest[1], nearest[2]), after_insertion(layer, nearest[2], nearest[3]),
                after_insertion(layer, nearest[3], nearest[4]), after_insertion(layer, nearest[4], nearest[5]),
                after_insertion(layer, nearest[5], nearest[6]), after_insertion(layer, nearest[6], nearest[7]),
            );
        }
        while nearest[0].x != 0u {
            last = nearest[0];
            sum = with_layer(sum, last);
            nearest = array(nearest[1], nearest[2], nearest[3], nearest[4], nearest[5], nearest[6], nearest[7], vec4u());
        }
        continuing {
            break if !are_more;
        }
    }
    list_is_too_long |= steps >= MOST_STEPS;
    return sum;
}

// `light` is what the layers give, and `clear` the share of the sample that shows through them.
fn beneath_layers(sample: vec4f, light: vec3f, clear: f32) -> vec4f {
    let alpha = 1.0 - clear * (1.0 - sample.a);
    let color = encoded((light + clear * sample.a * decoded(sample.rgb)) / max(alpha, 1e-30));
    return select(vec4f(color, alpha), sample, clear == 1.0);
}

// The four samples' colours with the layers over them.
fn beneath_sum(samples: mat4x4f, sum: Layered) -> mat4x4f {
    return mat4x4f(
        beneath_layers(samples[0], sum.light[0], sum.clear[0]),
        beneath_layers(samples[1], sum.light[1], sum.clear[1]),
        beneath_layers(samples[2], sum.light[2], sum.clear[2]),
        beneath_layers(samples[3], sum.light[3], sum.clear[3]),
    );
}
