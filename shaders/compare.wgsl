// From rows to bitmasks. An invocation takes one pair over a run of strips.

struct Comparing {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    band: Band,
    bitmasks: u32,
    run_strips: u32,
}

@group(0) @binding(0) var<uniform> given: Comparing;
// Before the bitmasks lies a flag for each, which asks the host to decide it.
@group(0) @binding(31) var<storage, read_write> bitmasks: array<u32>;
// For each strip and row, the bars at which its wide values will be needed.
@group(0) @binding(36) var<storage, read_write> marks: array<atomic<u32>>;

// As the rows' own format has it, with no bound.
fn rounded_order(strip: u32) -> vec2<u32> {
    let width = real_of(band_at(32u * strip, Wide()));
    var holds = vec2(0u);
    for (var done = 0u; done < 8u; done++) {
        let left = rows[quad_place(7u - done, strip) + pair.left];
        let right = rows[quad_place(7u - done, strip) + pair.right];
        holds = vec2(with_signs(holds.x, left + width - right), with_signs(holds.y, right + width - left));
    }
    return select(holds, vec2(0u), pair.left == pair.right);
}

fn run_of(invocation: u32) -> vec2<u32> {
    let first = part_of(invocation) * given.run_strips;
    return vec2(first, min(first + given.run_strips, given.slice.strips));
}

@compute @workgroup_size(GROUP_SIZE)
fn compare(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_pair(task_of(id.x));
    let run = run_of(id.x);
    let starts = given.bitmasks + vec2(pair.bitmask, pair.mirror) * given.slice.strips;
    for (var strip = run.x; strip < run.y; strip++) {
        var holds: vec2<u32>;
        if CERTIFIED {
            holds = certified_order(strip);
        } else {
            holds = rounded_order(strip);
        }
        bitmasks[starts.x + strip] = holds.x;
        if pair.mirror != NONE {
            bitmasks[starts.y + strip] = holds.y;
        }
    }
    if is_unsure {
        bitmasks[pair.bitmask] = 1u;
        bitmasks[select(pair.mirror, pair.bitmask, pair.mirror == NONE)] = 1u;
    }
    report_counts();
    stamp(id.x, invocations());
}

// A convolved row has no wide values until they are asked for here.
@compute @workgroup_size(GROUP_SIZE)
fn mark(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_pair(task_of(id.x));
    let run = run_of(id.x);
    for (var strip = run.x; strip < run.y; strip++) {
        if may_cross(envelope_order(strip)) {
            // A little more than the comparison will want, which may round its gaps another way.
            let bars = uncertain_bars(strip, 1.001 * errors_of(strip).x);
            if bars != 0u {
                atomicOr(&marks[wide_place(pair.left, strip)], bars);
                atomicOr(&marks[wide_place(pair.right, strip)], bars);
            }
        }
    }
    stamp(id.x, invocations());
}
