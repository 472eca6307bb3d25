// The rules' logic. A task is (first bitmask, second bitmask, the bitmask to write, the bar at which an `until` starts).

struct Gating {
    tasks: Tasks,
    first_bar: u32,
    strips: u32,
    // What a gate's inputs are XORed with, and where its last bits are read and written.
    masks: vec2<u32>,
    carries: vec2<u32>,
    bitmasks: u32,
    padding: u32,
}

const RUN_STRIPS = 64u;

@group(0) @binding(0) var<uniform> given: Gating;
@group(0) @binding(10) var<storage, read> gates: array<vec4<u32>>;
@group(0) @binding(31) var<storage, read_write> bitmasks: array<u32>;

fn bitmask_strip(bitmask: u32, strip: u32) -> u32 {
    return given.bitmasks + bitmask * given.strips + strip;
}

fn inputs(gate: vec4<u32>, strip: u32) -> vec2<u32> {
    return vec2(bitmasks[bitmask_strip(gate.x, strip)], bitmasks[bitmask_strip(gate.y, strip)]) ^ given.masks;
}

@compute @workgroup_size(GROUP_SIZE)
fn gate_and(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let gate = gates[given.tasks.first + id.x / given.strips];
    let both = inputs(gate, id.x % given.strips);
    bitmasks[bitmask_strip(gate.z, id.x % given.strips)] = both.x & both.y;
    stamp(id.x, invocations());
}

// The second is taken from the bar before.
@compute @workgroup_size(GROUP_SIZE)
fn gate_and_before(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let gate = gates[given.tasks.first + id.x / given.strips];
    let strip = id.x % given.strips;
    let both = inputs(gate, strip);
    let before = select(inputs(gate, max(strip, 1u) - 1u).y >> 31u, bitmasks[given.carries.x + gate.z], strip == 0u);
    bitmasks[bitmask_strip(gate.z, strip)] = both.x & ((both.y << 1u) | before);
    if strip + 1u == given.strips {
        bitmasks[given.carries.y + gate.z] = both.y >> 31u;
    }
    stamp(id.x, invocations());
}

// The bars that set the state, and those that do not reset it.
fn events(gate: vec4<u32>, strip: u32) -> vec2<u32> {
    let first_bar = given.first_bar + 32u * strip;
    let skipped = max(gate.w, first_bar) - first_bar;
    let both = inputs(gate, strip);
    let alive = ~both.y & select(NONE << (skipped % 32u), 0u, skipped >= 32u);
    return vec2(both.x & alive, alive);
}

// A bar that neither sets nor resets passes the state on, as an adder passes a carry.
fn latched(event: vec2<u32>, before: u32) -> u32 {
    return event.x | (event.y & ~(event.y + event.x + before));
}

// An invocation takes a run of strips, and looks back for the last event before it.
@compute @workgroup_size(GROUP_SIZE)
fn gate_until(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let gate = gates[task_of(id.x)];
    let start = part_of(id.x) * RUN_STRIPS;
    var state = bitmasks[given.carries.x + gate.z];
    for (var back = 1u; back <= start; back++) {
        let event = events(gate, start - back);
        if event.x != 0u || event.y != NONE {
            state = latched(event, 0u) >> 31u;
            break;
        }
    }
    let end = min(start + RUN_STRIPS, given.strips);
    for (var strip = start; strip < end; strip++) {
        let bits = latched(events(gate, strip), state);
        bitmasks[bitmask_strip(gate.z, strip)] = bits;
        state = bits >> 31u;
    }
    if end == given.strips {
        bitmasks[given.carries.y + gate.z] = state;
    }
    stamp(id.x, invocations());
}
