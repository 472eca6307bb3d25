// From a line's sums for each candle to its values for each bar, with the running candle's own term and any
// multiple. A task's quad is (multiple, weight of the own term, weight of the close).

var<private> task: Task;
var<private> note: Note;
// The largest of the terms that no convolution's bound covers.
var<private> largest: Quad;

fn candle_sum(candle: u32) -> Real {
    return rows[row_quad(task.source, (candle >> 2u) & 7u, candle >> 5u)][candle & 3u];
}

fn close_at(bar: u32) -> Real {
    let price = prices[step.closes + bar];
    return (Real(high_half(price)) * 4294967296.0 + Real(low_half(price))) * Real(step.close_scale);
}

fn first_candle() -> u32 {
    return note.first_candle - 32u * step.first_candle_strip;
}

fn spread(strip: u32, quad: u32) -> Quad {
    let weights = taps[task.taps];
    let up_to_bar = vec4(31u, 30u, 29u, 28u) - vec4(4u * quad);
    let candles = first_candle() + countOneBits(vec4(note.candle_starts) << up_to_bar);
    var own = Quad();
    // Zero where candles are bars. On a test of the step alone, Mesa's software driver would compile this anew
    // for every dispatch, and never free it.
    if weights.y != 0 {
        own = weights.y * leads[step.leads + quad * step.lead_strips + step.first_strip + strip];
    }
    var level = Quad();
    if weights.z != 0 {
        let bar = 32u * (step.first_strip + strip) + 4u * quad;
        level = weights.z * Quad(close_at(bar), close_at(bar + 1u), close_at(bar + 2u), close_at(bar + 3u));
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
        bitcast<u32>(f32(rows[row_quad(task.source, 8u, strips.x)].x)),
        bitcast<u32>(f32(rows[row_quad(task.source, 8u, strips.y)].x)),
    );
    let terms = f32(max(max(largest.x, largest.y), max(largest.z, largest.w)));
    let weights = abs(vec4<f32>(taps[task.taps]));
    // A wide close is cut to a whole unit, which may be all of one far below the highest.
    return weights.x * bitcast<f32>(sums) + task.error_factor * terms + 2.0 * weights.z * f32(step.close_scale);
}

// For a gap on a coarser timeframe: straight to its plane.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn spread_bits(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.strips || id.y >= step.tasks {
        return;
    }
    task = tasks[step.first_task + id.y];
    note = note_of(id.x);
    var bits = 0u;
    var nearest = Real(3e38);
    for (var done = 0u; done < 8u; done++) {
        let margins = spread(id.x, 7u - done) + Real(note.band);
        bits = with_signs(bits, margins);
        nearest = nearer(nearest, margins);
    }
    planes[plane_strip(task.output, id.x)] = bits;
    if CERTIFIED {
        let error = error_bound() + note.band_error;
        var doubts = 0u;
        if is_doubtful(f32(nearest), error) {
            for (var quad = 0u; quad < 8u; quad++) {
                // A compiler may round this second sum another way, but the two differ by less than the bound.
                doubts |= doubtful_bits(vec4<f32>(spread(id.x, quad) + Real(note.band)), error, quad);
            }
        }
        list_doubts(id.y, id.x, doubts);
    }
    stamp(id.x, step.strips);
}

// For a row that compare.wgsl will use.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn spread_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.strips || id.y >= step.tasks {
        return;
    }
    task = tasks[step.first_task + id.y];
    note = note_of(id.x);
    for (var quad = 0u; quad < 8u; quad++) {
        rows[row_quad(task.output, quad, id.x)] = spread(id.x, quad);
    }
    if CERTIFIED {
        rows[row_quad(task.output, 8u, id.x)] = Quad(Real(error_bound()));
    }
    stamp(id.x, step.strips);
}
