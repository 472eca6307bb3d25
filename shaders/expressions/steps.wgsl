// The steps of a program, as src/graph/step.rs describes them. A task is a step, and a dispatch takes steps that do
// not depend on each other over a run of bars or of candles.

struct Evaluating {
    tasks: Tasks,
    // The run's first bar or candle, and how many it has.
    first: u32,
    count: u32,
    // Its place in each row of `inputs`, and from one such row to the next.
    input_place: u32,
    input_stride: u32,
}

// A row is a ring in `values`: where it starts, and a mask for its length, which is a power of two.
struct Operation {
    kind: u32,
    start: u32,
    length: u32,
    // Among `constants`, or for a step that gathers, a row of `inputs`.
    table: u32,
    own: vec2<u32>,
    a: vec2<u32>,
    b: vec2<u32>,
    lags: vec2<u32>,
    of_a: Wide,
    of_b: Wide,
    of_seed: Wide,
    // Where a scan keeps its three numbers in `values`.
    state: u32,
    padding: u32,
}

@group(0) @binding(0) var<uniform> given: Evaluating;
@group(0) @binding(10) var<storage, read> operations: array<Operation>;
@group(0) @binding(11) var<storage, read> constants: array<Wide>;
@group(0) @binding(40) var<storage, read_write> values: array<Wide>;

var<private> operation: Operation;

// Returns the invocation's part of its task. Neighbours take the same step, and so the same branches.
fn take_up_step(invocation: u32) -> u32 {
    operation = operations[given.tasks.first + invocation / given.tasks.width];
    return invocation % given.tasks.width;
}

fn cell(row: vec2<u32>, place: u32) -> u32 {
    return row.x + (place & row.y);
}

fn a_at(place: u32) -> Wide {
    return values[cell(operation.a, place - operation.lags.x)];
}

fn b_at(place: u32) -> Wide {
    return values[cell(operation.b, place - operation.lags.y)];
}
