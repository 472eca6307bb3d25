// From a line's sums for each candle to its values for each bar, with the running candle's own term and any
// multiple. A task's quad is (multiple, weight of the own term, weight of the wide close).

struct Spreading {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    // Where each bar's own term lies in the segment, and the length of each of its banks.
    leads: u32,
    lead_strips: u32,
    first_candle_strip: u32,
    bitmasks: u32,
}

@group(0) @binding(0) var<uniform> given: Spreading;
@group(0) @binding(21) var<storage, read> leads: array<Quad>;

var<private> task: Task;
var<private> note: Note;
// The largest of the terms that no convolution's bound covers.
var<private> largest: Quad;

fn candle_sum(candle: u32) -> Real {
    return rows[row_quad(task.source, (candle >> 2u) & 7u, candle >> 5u)][candle & 3u];
}

fn real_close(bar: u32) -> Real {
    return real_of(close_at(bar));
}

fn first_candle() -> u32 {
    return note.first_candle - 32u * given.first_candle_strip;
}

fn spread(strip: u32, quad: u32) -> Quad {
    let weights = taps[task.taps];
    let up_to_bar = vec4(31u, 30u, 29u, 28u) - vec4(4u * quad);
    let candles = first_candle() + countOneBits(vec4(note.candle_starts) << up_to_bar);
    var own = Quad();
    // Zero where candles are bars.
    if weights.y != 0 {
        own = weights.y * leads[given.leads + quad * given.lead_strips + given.slice.first_strip + strip];
    }
    var level = Quad();
    if weights.z != 0 {
        let bar = 32u * strip + 4u * quad;
        level = weights.z * Quad(real_close(bar), real_close(bar + 1u), real_close(bar + 2u), real_close(bar + 3u));
    }
    if CERTIFIED {
        largest = max(largest, abs(own) + abs(level));
    }
    let sums = Quad(candle_sum(candles.x), candle_sum(candles.y), candle_sum(candles.z), candle_sum(candles.w));
    return fma(Quad(weights.x), sums, own + level);
}

// Call once every quad is spread.
fn error_bound() -> f32 {
    // The candles of 32 bars lie in two strips at most.
    let strips = vec2(first_candle(), first_candle() + countOneBits(note.candle_starts)) >> vec2(5u);
    // As integers, which keeps a bound that is not a number.
    let sums = max(
        bitcast<u32>(f32(rows[row_quad(task.source, ERRORS, strips.x)].x)),
        bitcast<u32>(f32(rows[row_quad(task.source, ERRORS, strips.y)].x)),
    );
    let terms = f32(max(max(largest.x, largest.y), max(largest.z, largest.w)));
    let weights = abs(vec4<f32>(taps[task.taps]));
    // A wide close is cut to a whole unit, which may be all of one far below the highest.
    return weights.x * bitcast<f32>(sums) + task.error_factor * terms + 2.0 * weights.z * given.rows.unit;
}

// For a gap on a coarser timeframe: straight to its bitmask.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn spread_bits(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= given.tasks.width || id.y >= given.tasks.count {
        return;
    }
    task = tasks[given.tasks.first + id.y];
    note = note_of(id.x);
    var bits = 0u;
    var nearest = Real(3e38);
    for (var done = 0u; done < 8u; done++) {
        let margins = spread(id.x, 7u - done) + Real(note.band);
        bits = with_signs(bits, margins);
        nearest = nearer(nearest, margins);
    }
    bitmasks[bitmask_strip(task.output, id.x)] = bits;
    if CERTIFIED {
        let error = error_bound() + note.band_error;
        var uncertain = 0u;
        if is_uncertain(f32(nearest), error) {
            for (var quad = 0u; quad < 8u; quad++) {
                // A compiler may round this second sum another way, but the two differ by less than the bound.
                uncertain |= uncertain_bits(vec4<f32>(spread(id.x, quad) + Real(note.band)), error, quad);
            }
        }
        list_uncertain(id, task.first_bar, uncertain);
    }
    stamp(id.x, given.tasks.width);
}

// For a row that will be compared.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn spread_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= given.tasks.width || id.y >= given.tasks.count {
        return;
    }
    task = tasks[given.tasks.first + id.y];
    note = note_of(id.x);
    for (var quad = 0u; quad < 8u; quad++) {
        rows[row_quad(task.output, quad, id.x)] = spread(id.x, quad);
    }
    if CERTIFIED {
        rows[row_quad(task.output, ERRORS, id.x)] = Quad(Real(error_bound()), 0, 0, 0);
    }
    stamp(id.x, given.tasks.width);
}
