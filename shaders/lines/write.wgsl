// Writes the rows of lines that are computed in integers. An invocation takes one strip of one row, and neighbouring
// ones take neighbouring rows. A kind of line adds its `Task`, which starts with a `Row`, and two functions:
// `start`, and `value_at`, which is asked for each bar of the strip in order.

struct Row {
    factor: Wide,
    place: u32,
    first_bar: u32,
    length: u32,
    // Values are offsets from the close of each bar that has none of these bits: a strip's first, or every one.
    origin_mask: u32,
}

// The parameters of the lines that are looked up in a table of the segment.
struct Lines {
    tasks: Tasks,
    slice: Slice,
    rows: Rows,
    // The factor that makes a close the origin. It is zero where values are not offsets.
    origin: Wide,
    // The length of each of the table's parts, and the place in each of the segment's first candle.
    stride: u32,
    history: u32,
}

@group(0) @binding(10) var<storage, read> tasks: array<Task>;

var<private> task: Task;
var<private> strip: u32;
var<private> note: Note;
// Of the latest value, in its line's units.
var<private> line_error: f32;

@compute @workgroup_size(GROUP_SIZE)
fn write_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    task = tasks[task_of(id.x)];
    strip = part_of(id.x);
    note = note_of(strip);
    start(task_of(id.x));
    let counted = defined(strip, task.row.first_bar);
    var worst = 0.0;
    var origin = Wide();
    var quad = Quad();
    for (var bit = 0u; bit < 32u; bit++) {
        let value = value_at(bit);
        if (bit & task.row.origin_mask) == 0u {
            origin = high_product(close_at(32u * strip + bit), given.origin);
        }
        quad = Quad(quad.yzw, real_of(subtract(value, origin)));
        if bit % 4u == 3u {
            rows[row_quad(task.row.place, bit / 4u, strip)] = quad;
        }
        if CERTIFIED {
            wides[wide_place(task.row.place, 32u * strip + bit)] = value;
            worst = max(worst, select(0.0, line_error, ((counted >> bit) & 1u) == 1u));
        }
    }
    if CERTIFIED {
        let error = Real(scaled_error(worst, task.row.factor));
        rows[row_quad(task.row.place, ERRORS, strip)] = Quad(error * Real(given.rows.unit), error, 0, 0);
    }
    stamp(id.x, invocations());
}
