// `highest` from a sparse table of the final closes, and `lowest` from one of their negatives.

alias Task = ExtremeTask;

struct ExtremeTask {
    row: Row,
}

@group(0) @binding(0) var<uniform> given: Lines;
// Part j holds the greatest of the 4ʲ candles up to each.
@group(0) @binding(28) var<storage, read> greatest: array<Wide>;

fn start(place: u32) {
    line_error = 2.0;
}

fn value_at(bit: u32) -> Wide {
    let part = firstLeadingBit(task.row.length) / 2u;
    let span = 1u << (2u * part);
    let at = part * given.stride + given.history + candle_at(note, bit) - 1u - min(span * vec4(0u, 1u, 2u, 3u), vec4(task.row.length - span));
    return scaled(greater(greater(greatest[at.x], greatest[at.y]), greater(greatest[at.z], greatest[at.w])), task.row.factor);
}
