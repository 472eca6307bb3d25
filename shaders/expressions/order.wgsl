// From a program's rows to bitmasks. An invocation takes one strip of one pair.

struct Ordering {
    tasks: Tasks,
    first_bar: u32,
    // The place of the first bitmask's strip at that bar, and from one bitmask to the next.
    bitmasks: u32,
    strips: u32,
    padding: u32,
}

// Two rings, as in steps.wgsl.
struct RowPair {
    left: vec2<u32>,
    right: vec2<u32>,
    bitmask: u32,
    padding: u32,
}

@group(0) @binding(0) var<uniform> given: Ordering;
@group(0) @binding(10) var<storage, read> pairs: array<RowPair>;
@group(0) @binding(31) var<storage, read_write> bitmasks: array<u32>;
@group(0) @binding(40) var<storage, read> values: array<Wide>;

@compute @workgroup_size(GROUP_SIZE)
fn compare_values(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let pair = pairs[task_of(id.x)];
    let bar = given.first_bar + 32u * part_of(id.x);
    let starts = vec2(pair.left.x + (bar & pair.left.y), pair.right.x + (bar & pair.right.y));
    var holds = 0u;
    for (var bit = 0u; bit < 32u; bit++) {
        holds |= u32(is_under(values[starts.x + bit], values[starts.y + bit])) << bit;
    }
    bitmasks[given.bitmasks + pair.bitmask * given.strips + part_of(id.x)] = holds;
    stamp(id.x, invocations());
}
