// A multiple of the close, or a number.

alias Task = PlainTask;

struct PlainTask {
    row: Row,
    number: Wide,
}

@group(0) @binding(0) var<uniform> given: Lines;

fn start(place: u32) {
    line_error = 2.0;
}

fn value_at(bit: u32) -> Wide {
    return select(scaled(lowered(close_at(32u * strip + bit), 1u), task.row.factor), task.number, is_zero(task.row.factor));
}
