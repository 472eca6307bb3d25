// Gives each strip of a row its envelope. Long averages are nearly straight over 32 bars, so two lines that follow
// the strip's chord hold it far more tightly than its least and greatest values would.

struct Enclosing {
    tasks: Tasks,
    rows: Rows,
    // In wide units: half of the widest tie band, and what rounding a wide value loses besides its own share.
    slack: f32,
    padding: u32,
}

const ROUNDING = 1.1920929e-7;

@group(0) @binding(0) var<uniform> given: Enclosing;

@compute @workgroup_size(GROUP_SIZE)
fn enclose(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let row = task_of(id.x);
    let strip = part_of(id.x);
    let slope = (rows[row_quad(row, 7u, strip)].w - rows[row_quad(row, 0u, strip)].x) / 31.0;
    var low = Quad(3e38);
    var high = -low;
    var peaks = Quad();
    for (var quad = 0u; quad < 8u; quad++) {
        let values = rows[row_quad(row, quad, strip)];
        let levelled = values - slope * (Quad(0, 1, 2, 3) + f32(4u * quad));
        low = min(low, levelled);
        high = max(high, levelled);
        peaks = max(peaks, abs(values));
    }
    let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    let errors = row_quad(row, ERRORS, strip);
    // As integers, which turns a bound that is not a number into one that certifies nothing.
    let own = bitcast<f32>(min(bitcast<u32>(rows[errors].x), bitcast<u32>(HOPELESS)));
    let error = 1.02 * (own + 3.0 * ROUNDING * peak + given.slack * given.rows.unit);
    let room = error + 24.0 * ROUNDING * peak;
    let ends = vec2(0.0, 31.0 * slope);
    rows[errors].x = error;
    rows[row_quad(row, ENVELOPE, strip)] = Quad(
        min(min(low.x, low.y), min(low.z, low.w)) - room + ends,
        max(max(high.x, high.y), max(high.z, high.w)) + room + ends,
    );
    stamp(id.x, invocations());
}
