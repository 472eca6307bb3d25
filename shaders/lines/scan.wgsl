// A linear recurrence in three steps, of which only the second goes along the series: what each strip does to any
// state, the state at which each strip starts, and then the rows. A recurrence adds `Step`, which is 64 bytes and
// serves as a state too, and the functions `step_of`, `entering` and `after`.

struct Scanning {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    origin: Wide,
    // The first of all its tasks, how many they are, and the first one's place among the states.
    first_line: u32,
    lines: u32,
    states: u32,
    padding: u32,
}

@group(0) @binding(0) var<uniform> given: Scanning;
@group(0) @binding(37) var<storage, read_write> steps: array<Step>;
// They start as zeros, and last from one slice to the next.
@group(0) @binding(38) var<storage, read_write> states: array<Step>;

fn step_place(place: u32, strip: u32) -> u32 {
    return strip * given.lines + place - given.first_line;
}

// Within the series.
fn first_candle() -> u32 {
    return given.slice.first_candle + note.first_candle;
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_strips(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    task = tasks[task_of(id.x)];
    strip = part_of(id.x);
    note = note_of(strip);
    steps[step_place(task_of(id.x), strip)] = step_of();
    stamp(id.x, invocations());
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_lines(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    task = tasks[task_of(id.x)];
    var state = states[given.states + step_place(task_of(id.x), 0u)];
    let end = step_place(task_of(id.x), given.slice.strips);
    var at = step_place(task_of(id.x), 0u);
    var coming = steps[at];
    for (; at < end; at += given.lines) {
        // Fetched a strip ahead, since nothing else can hide the wait.
        let own = coming;
        coming = steps[min(at + given.lines, end - given.lines)];
        steps[at] = entering(state, own);
        state = after(state, own);
    }
    states[given.states + step_place(task_of(id.x), 0u)] = state;
    stamp(id.x, invocations());
}
