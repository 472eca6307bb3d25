// The steps whose values do not follow from each other. An invocation takes one value.

// The kinds of each kernel.
const ONE = 0u;
const INPUT = 1u;

const MIN = 0u;
const MAX = 1u;
const ABS = 2u;
const OR_ELSE = 3u;
const STEP = 4u;
const SNAP = 5u;
const EXPONENT_OF = 6u;

// The host's rows: values, or for each bar its candle, or for each candle its last bar.
@group(0) @binding(28) var<storage, read> inputs: array<Wide>;

fn gathered(part: u32) -> Wide {
    let input = inputs[operation.table * given.input_stride + given.input_place + part];
    let own = select(input, joined(0u, ONE_HIGH), operation.kind == ONE);
    return select(a_at(low_half(input)), own, operation.kind <= INPUT);
}

fn linear(place: u32) -> Wide {
    let is_seeded = place < operation.start;
    let of_a = select(operation.of_a, joined(0u, ONE_HIGH), is_seeded);
    var first = a_at(place);
    // Most sums need no product, or just one.
    if !is_zero(of_a ^ joined(0u, ONE_HIGH)) {
        first = product_of(of_a, first);
    }
    let of_b = select(operation.of_b, operation.of_seed, is_seeded);
    var second = b_at(place) ^ joined(0u, high_half(of_b) & SIGN);
    if !is_zero(absolute(of_b) ^ joined(0u, ONE_HIGH)) {
        second = product_of(absolute(of_b), second);
    }
    return sum_of(first, second);
}

fn chosen(a: Wide, b: Wide) -> Wide {
    let moved = high_half(a) + (ONE_HIGH - ROOT_HALF_HIGH);
    let is_unfit = is_gap(a) | (signed_high_half(a) < 0x100000);
    let exponent = i32(moved >> 20u) - 1023;
    switch operation.kind {
        case MIN: { return select(b, a, is_under(a, b) | is_gap(a)); }
        case MAX: { return select(b, a, is_under(b, a) | is_gap(a)); }
        case ABS: { return absolute(a); }
        case OR_ELSE: { return select(a, b, is_gap(a)); }
        case STEP: { return select(joined(0u, select(0u, ONE_HIGH, is_under(Wide(), a))), a, is_gap(a)); }
        case SNAP: { return select(a, Wide(), is_under(absolute(a), b)); }
        case EXPONENT_OF: { return select(rounded(bitcast<u32>(exponent), joined(u32(abs(exponent)), 0u), 1085), gap(), is_unfit); }
        default: { return select(joined(low_half(a), (moved & 0xfffffu) + ROOT_HALF_HIGH), gap(), is_unfit); }
    }
}

fn weighed(place: u32) -> Wide {
    var sum = Wide();
    for (var age = 0u; age < operation.length; age++) {
        sum = sum_of(sum, product_of(constants[operation.table + age], a_at(place - age)));
    }
    return sum;
}

// A kernel for each, so that the cheap steps need few registers.
override METHOD: u32;

@compute @workgroup_size(GROUP_SIZE)
fn each_value(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let place = given.first + take_up_step(id.x);
    var value: Wide;
    switch METHOD {
        case 0u: { value = linear(place); }
        case 1u: { value = product_of(a_at(place), b_at(place)); }
        case 2u: { value = quotient_of(a_at(place), b_at(place)); }
        case 3u: { value = root_of(a_at(place)); }
        case 4u: { value = weighed(place); }
        default: { value = chosen(a_at(place), b_at(place)); }
    }
    values[cell(operation.own, place)] = value;
    stamp(id.x, invocations());
}

@compute @workgroup_size(GROUP_SIZE)
fn gather_values(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let part = take_up_step(id.x);
    values[cell(operation.own, given.first + part)] = gathered(part);
    stamp(id.x, invocations());
}
