// The batched convolution. An invocation keeps 32 sums in registers and slides a window of nine quads past
// them: 128 multiply-adds for each quad of taps and quad of values that it loads.
//
// Every index into `sums` is written out, since an array that is indexed in a loop may leave the registers.

var<private> sums: array<Quad, 8>;
// The sum of the squares of every value read, for the error bound.
var<private> energy: Quad;
var<private> tap: Quad;
var<private> next_tap: u32;

fn fetch(place: u32) -> Quad {
    let quad = widen(values[place]);
    if CERTIFIED {
        energy = fma(quad, quad, energy);
    }
    return quad;
}

fn weigh(sum: Quad, older: Quad, newer: Quad) -> Quad {
    var total = fma(Quad(tap.x), Quad(older.yzw, newer.x), sum);
    total = fma(Quad(tap.y), Quad(older.zw, newer.xy), total);
    total = fma(Quad(tap.z), Quad(older.w, newer.xyz), total);
    return fma(Quad(tap.w), newer, total);
}

// Applies four taps, and returns the quad that entered the window from this place.
fn advance(place: u32, w0: Quad, w1: Quad, w2: Quad, w3: Quad, w4: Quad, w5: Quad, w6: Quad, w7: Quad) -> Quad {
    // Fetched a step ahead, so that the multiply-adds hide the wait.
    next_tap += 1u;
    let coming = taps[next_tap];
    let w8 = fetch(place);
    sums[0] = weigh(sums[0], w0, w1);
    sums[1] = weigh(sums[1], w1, w2);
    sums[2] = weigh(sums[2], w2, w3);
    sums[3] = weigh(sums[3], w3, w4);
    sums[4] = weigh(sums[4], w4, w5);
    sums[5] = weigh(sums[5], w5, w6);
    sums[6] = weigh(sums[6], w6, w7);
    sums[7] = weigh(sums[7], w7, w8);
    tap = coming;
    return w8;
}

fn convolve(task: Task, strip: u32, origin: Real) {
    let start = Quad(origin);
    sums = array<Quad, 8>(start, start, start, start, start, start, start, start);
    next_tap = task.taps;
    let end = next_tap + task.quads;
    tap = taps[next_tap];
    let own_strip = given.history_strips + given.first_candle_strip + strip;
    let first = 8u * own_strip - task.quads;
    var w0 = fetch(value_place(first));
    var w1 = fetch(value_place(first + 1u));
    var w2 = fetch(value_place(first + 2u));
    var w3 = fetch(value_place(first + 3u));
    var w4 = fetch(value_place(first + 4u));
    var w5 = fetch(value_place(first + 5u));
    var w6 = fetch(value_place(first + 6u));
    var w7 = fetch(value_place(first + 7u));
    // Quad by quad, until only whole strips are left.
    for (var quad = first + 8u; (end - next_tap) % 8u != 0u; quad++) {
        let newest = advance(value_place(quad), w0, w1, w2, w3, w4, w5, w6, w7);
        w0 = w1;
        w1 = w2;
        w2 = w3;
        w3 = w4;
        w4 = w5;
        w5 = w6;
        w6 = w7;
        w7 = newest;
    }
    // A strip has no branch, so loads can run ahead, and its addresses are additions. The names rotate, so that the
    // window need not move.
    let bank = given.value_strips;
    for (var place = given.values + own_strip + 1u - task.quads / 8u; next_tap != end; place++) {
        w0 = advance(place, w0, w1, w2, w3, w4, w5, w6, w7);
        w1 = advance(place + bank, w1, w2, w3, w4, w5, w6, w7, w0);
        w2 = advance(place + 2u * bank, w2, w3, w4, w5, w6, w7, w0, w1);
        w3 = advance(place + 3u * bank, w3, w4, w5, w6, w7, w0, w1, w2);
        w4 = advance(place + 4u * bank, w4, w5, w6, w7, w0, w1, w2, w3);
        w5 = advance(place + 5u * bank, w5, w6, w7, w0, w1, w2, w3, w4);
        w6 = advance(place + 6u * bank, w6, w7, w0, w1, w2, w3, w4, w5);
        w7 = advance(place + 7u * bank, w7, w0, w1, w2, w3, w4, w5, w6);
    }
}

// By Cauchy–Schwarz. docs/numerics.md derives it. The root of zero may not be a number, hence the floor.
fn error_bound(task: Task) -> f32 {
    return task.error_factor * sqrt(f32(energy.x + energy.y + energy.z + energy.w) + 1e-30);
}

fn signs() -> u32 {
    let late = with_signs(with_signs(with_signs(with_signs(0u, sums[7]), sums[6]), sums[5]), sums[4]);
    return with_signs(with_signs(with_signs(with_signs(late, sums[3]), sums[2]), sums[1]), sums[0]);
}

fn nearest_sum() -> Real {
    let late = nearer(nearer(nearer(nearer(abs(sums[7].x), sums[7]), sums[6]), sums[5]), sums[4]);
    return nearer(nearer(nearer(nearer(late, sums[3]), sums[2]), sums[1]), sums[0]);
}

fn uncertain_sums(error: f32) -> u32 {
    return uncertain_bits(vec4<f32>(sums[0]), error, 0u)
        | uncertain_bits(vec4<f32>(sums[1]), error, 1u)
        | uncertain_bits(vec4<f32>(sums[2]), error, 2u)
        | uncertain_bits(vec4<f32>(sums[3]), error, 3u)
        | uncertain_bits(vec4<f32>(sums[4]), error, 4u)
        | uncertain_bits(vec4<f32>(sums[5]), error, 5u)
        | uncertain_bits(vec4<f32>(sums[6]), error, 6u)
        | uncertain_bits(vec4<f32>(sums[7]), error, 7u);
}

// For a gap on the 1x timeframe: straight to its bitmask.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn convolve_bits(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= given.tasks.width || id.y >= given.tasks.count {
        return;
    }
    let task = tasks[given.tasks.first + id.y];
    convolve(task, id.x, Real(note_of(id.x).band));
    bitmasks[bitmask_strip(task.output, id.x)] = signs();
    if CERTIFIED {
        let error = error_bound(task) + note_of(id.x).band_error;
        if is_uncertain(f32(nearest_sum()), error) {
            list_uncertain(id, task.first_bar, without_flat_bars(uncertain_sums(error), note_of(id.x), task.span));
        }
    }
    stamp(id.x, given.tasks.width);
}

// For a line that will be compared or spread: a sum for each candle.
@compute @workgroup_size(GROUP_STRIPS, GROUP_TASKS)
fn convolve_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= given.tasks.width || id.y >= given.tasks.count {
        return;
    }
    let task = tasks[given.tasks.first + id.y];
    convolve(task, id.x, Real(0));
    rows[row_quad(task.output, 0u, id.x)] = sums[0];
    rows[row_quad(task.output, 1u, id.x)] = sums[1];
    rows[row_quad(task.output, 2u, id.x)] = sums[2];
    rows[row_quad(task.output, 3u, id.x)] = sums[3];
    rows[row_quad(task.output, 4u, id.x)] = sums[4];
    rows[row_quad(task.output, 5u, id.x)] = sums[5];
    rows[row_quad(task.output, 6u, id.x)] = sums[6];
    rows[row_quad(task.output, 7u, id.x)] = sums[7];
    if CERTIFIED {
        rows[row_quad(task.output, ERRORS, id.x)] = Quad(Real(error_bound(task)), 0, 0, 0);
    }
    stamp(id.x, given.tasks.width);
}
