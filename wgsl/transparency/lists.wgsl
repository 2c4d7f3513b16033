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
    stopped: mat4x3f,  // where layers are TINTED, in place of `clear`: the share of each channel that does not
}

const NO_LAYERS = Layered(mat4x3f(), vec4f(1.0), mat4x3f());

// Add a layer behind the others.
fn with_layer(sum: Layered, layer: vec4u) -> Layered {
    if TINTED {
        let covers = select(vec4f(), vec4f(1.0), samples_in(layer.x));
        let reaching = mat4x3f(
            (1.0 - sum.stopped[0]) * covers.x, (1.0 - sum.stopped[1]) * covers.y,
            (1.0 - sum.stopped[2]) * covers.z, (1.0 - sum.stopped[3]) * covers.w,
        );
        let light = sum.light + tinted(reaching, unpacked_roots(layer.z));
        return Layered(light, sum.clear, sum.stopped + tinted(reaching, unpacked_roots(layer.y)));
    }
    let color = vec4f(unpack2x16unorm(layer.z), unpack2x16unorm(layer.y));
    let share = select(vec4f(), sum.clear * color.a, samples_in(layer.x));
    let light = mat4x3f(color.rgb * share.x, color.rgb * share.y, color.rgb * share.z, color.rgb * share.w);
    return Layered(sum.light + light, sum.clear - share, sum.stopped);
}

fn tinted(samples: mat4x3f, color: vec3f) -> mat4x3f {
    return mat4x3f(samples[0] * color, samples[1] * color, samples[2] * color, samples[3] * color);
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

// One alpha cannot tint what a picture is later laid over. So where nothing is behind the glass, the result is the
// clearest that is right over white.
fn beneath_glass(sample: vec4f, light: vec3f, stopped: vec3f) -> vec4f {
    let open = (1.0 - stopped) * (1.0 - sample.a);
    let least_open = min(open.r, min(open.g, open.b));
    let color = light + (1.0 - stopped) * sample.a * decoded(sample.rgb) + open - least_open;
    let alpha = saturate(max(1.0 - least_open, largest(color)));
    return select(vec4f(encoded(color / max(alpha, 1e-30)), alpha), sample, largest(light + stopped) == 0.0);
}

// The four samples' colours with the layers over them.
fn beneath_sum(samples: mat4x4f, sum: Layered) -> mat4x4f {
    if TINTED {
        return mat4x4f(
            beneath_glass(samples[0], sum.light[0], sum.stopped[0]),
            beneath_glass(samples[1], sum.light[1], sum.stopped[1]),
            beneath_glass(samples[2], sum.light[2], sum.stopped[2]),
            beneath_glass(samples[3], sum.light[3], sum.stopped[3]),
        );
    }
    return mat4x4f(
        beneath_layers(samples[0], sum.light[0], sum.clear[0]),
        beneath_layers(samples[1], sum.light[1], sum.clear[1]),
        beneath_layers(samples[2], sum.light[2], sum.clear[2]),
        beneath_layers(samples[3], sum.light[3], sum.clear[3]),
    );
}
