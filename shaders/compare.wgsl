// From rows of per-candle sums to direction bits.

fn row_error(row: u32, word: u32) -> Real {
    return row_cells[row_quad(row, 8u, word) * 4u];
}

// Two averages on the 1x timeframe.
@compute @workgroup_size(GROUP_WORDS, GROUP_TASKS)
fn compare_bars(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.words || id.y >= step.tasks {
        return;
    }
    let task = tasks[step.first_task + id.y];
    let word = words[id.x];
    var long = 0u;
    var doubts = 0u;
    // An average always ties with itself.
    if task.row != task.other_row {
        var error = Quad();
        if CERTIFIED {
            let both = rows[row_quad(task.row, 8u, id.x)].x + rows[row_quad(task.other_row, 8u, id.x)].x;
            error = Quad(both + Real(word.band_error));
        }
        for (var quad = 0u; quad < 8u; quad++) {
            let gap = rows[row_quad(task.row, quad, id.x)] - rows[row_quad(task.other_row, quad, id.x)];
            let margin = gap + Real(word.band);
            long |= quad_bits(margin < -error, quad);
            if CERTIFIED {
                doubts |= quad_bits(abs(margin) <= error, quad);
            }
        }
    }
    deliver(id.y, id.x, long, without_flat_bars(doubts, word, task.span));
}

fn gather(row: u32, candles: vec4<u32>) -> Quad {
    return Quad(
        row_cells[row_cell(row, candles.x)],
        row_cells[row_cell(row, candles.y)],
        row_cells[row_cell(row, candles.z)],
        row_cells[row_cell(row, candles.w)],
    );
}

// One line or two on a coarser timeframe, where each bar adds its running candle's own term.
@compute @workgroup_size(GROUP_WORDS, GROUP_TASKS)
fn compare_candles(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.words || id.y >= step.tasks {
        return;
    }
    let task = tasks[step.first_task + id.y];
    let word = words[id.x];
    let weights = taps[step.first_tap + task.taps];
    var long = 0u;
    var doubts = 0u;
    if task.row != task.other_row {
        var error = Real(word.band_error);
        if CERTIFIED {
            // The candles of 32 bars lie in two words at most.
            let first = word.first_candle >> 5u;
            let last = (word.first_candle + countOneBits(word.candle_starts)) >> 5u;
            error += max(row_error(task.row, first), row_error(task.row, last));
            if task.other_row != NONE {
                error += max(row_error(task.other_row, first), row_error(task.other_row, last));
            }
        }
        for (var quad = 0u; quad < 8u; quad++) {
            let up_to_bar = vec4(31u, 30u, 29u, 28u) - vec4(4u * quad);
            let candles = word.first_candle + countOneBits(vec4(word.candle_starts) << up_to_bar);
            let lead = leads[quad * step.words + id.x];
            var gap = fma(Quad(weights.x), lead, gather(task.row, candles));
            if task.other_row != NONE {
                gap -= fma(Quad(weights.y), lead, gather(task.other_row, candles));
            }
            let margin = gap + Real(word.band);
            long |= quad_bits(margin < Quad(), quad);
            if CERTIFIED {
                doubts |= quad_bits(abs(margin) <= error + Real(task.error_factor) * abs(lead), quad);
            }
        }
    }
    deliver(id.y, id.x, long, doubts);
}
