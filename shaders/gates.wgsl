// The rules' logic. A task is (first plane, second plane, the plane to write, the bar at which an `until` starts).

const RUN_STRIPS = 64u;

@group(0) @binding(10) var<storage, read> gates: array<vec4<u32>>;

fn inputs(gate: vec4<u32>, strip: u32) -> vec2<u32> {
    return vec2(planes[plane_strip(gate.x, strip)], planes[plane_strip(gate.y, strip)]) ^ step.masks;
}

@compute @workgroup_size(GROUP_SIZE)
fn gate_and(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.strips {
        return;
    }
    let gate = gates[step.first_task + id.y];
    let both = inputs(gate, id.x);
    planes[plane_strip(gate.z, id.x)] = both.x & both.y;
    stamp(id.x, step.strips);
}

// The bars that set the state, and those that do not reset it.
fn events(gate: vec4<u32>, strip: u32) -> vec2<u32> {
    let first_bar = step.first_bar + 32u * strip;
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
    let runs = (step.strips + RUN_STRIPS - 1u) / RUN_STRIPS;
    if id.x >= runs * step.tasks {
        return;
    }
    let gate = gates[step.first_task + id.x / runs];
    let start = id.x % runs * RUN_STRIPS;
    var state = planes[step.carries.x + gate.z];
    for (var back = 1u; back <= start; back++) {
        let event = events(gate, start - back);
        if event.x != 0u || event.y != NONE {
            state = latched(event, 0u) >> 31u;
            break;
        }
    }
    let end = min(start + RUN_STRIPS, step.strips);
    for (var strip = start; strip < end; strip++) {
        let bits = latched(events(gate, strip), state);
        planes[plane_strip(gate.z, strip)] = bits;
        state = bits >> 31u;
    }
    if end == step.strips {
        planes[step.carries.y + gate.z] = state;
    }
    stamp(id.x, runs * step.tasks);
}
