// The textbook O(n) WMA, from prefix sums of x and of i·x. It is here to be measured, not used: at real price
// levels those sums pass 1e14, where fp32 values lie millions apart.
//
// One workgroup scans one line, each invocation a contiguous share. A task's quads are (outer length, weight of
// the running candle), then (coefficient, length, 1 for a ramp) for each inner term.

const SCANNERS = 256u;

@group(0) @binding(30) var<storage, read_write> row_cells: array<Real>;

var<workgroup> share_totals: array<vec2<Real>, SCANNERS>;

fn elements() -> u32 {
    return given.value_strips * 32u;
}

fn price(element: u32) -> Real {
    return widen(values[value_place(element >> 2u)])[element & 3u];
}

// Table 0 holds the prices' sums, and table 1 + source those of a task's inner sum.
fn cell(table: u32, element: u32) -> u32 {
    return given.scratch + (table * elements() + element) * 2u;
}

fn sums_at(table: u32, element: u32) -> vec2<Real> {
    return vec2(row_cells[cell(table, element)], row_cells[cell(table, element) + 1u]);
}

fn windowed(table: u32, element: u32, length: u32, ramp: bool) -> Real {
    if element < length {
        return Real(0);
    }
    let sums = sums_at(table, element) - sums_at(table, element - length);
    let count = Real(length);
    if ramp {
        return (sums.y - Real(element - length) * sums.x) / (count * (count + 1) / 2);
    }
    return sums.x / count;
}

// What a table sums: the price for table 0, else the task's inner sum.
fn term(table: u32, task: Task, element: u32) -> Real {
    if table == 0u {
        return price(element);
    }
    var value = Real(0);
    for (var quad = 1u; quad < task.quads; quad++) {
        let inner = taps[task.taps + quad];
        value += inner.x * windowed(0u, element, u32(inner.y), inner.z != 0);
    }
    return value;
}

fn scan(table: u32, task: Task, scanner: u32) {
    let share = (elements() + SCANNERS - 1u) / SCANNERS;
    let end = min(elements(), (scanner + 1u) * share);
    var sums = vec2<Real>();
    for (var element = scanner * share; element < end; element++) {
        let value = term(table, task, element);
        row_cells[cell(table, element)] = value;
        sums += vec2(value, Real(element) * value);
    }
    share_totals[scanner] = sums;
    workgroupBarrier();
    sums = vec2<Real>();
    for (var earlier = 0u; earlier < scanner; earlier++) {
        sums += share_totals[earlier];
    }
    for (var element = scanner * share; element < end; element++) {
        let value = row_cells[cell(table, element)];
        sums += vec2(value, Real(element) * value);
        row_cells[cell(table, element)] = sums.x;
        row_cells[cell(table, element) + 1u] = sums.y;
    }
}

@compute @workgroup_size(SCANNERS)
fn prefix_prices(@builtin(local_invocation_index) scanner: u32) {
    scan(0u, Task(), scanner);
    stamp(scanner, SCANNERS);
}

@compute @workgroup_size(SCANNERS)
fn prefix_rows(@builtin(local_invocation_index) scanner: u32, @builtin(workgroup_id) group: vec3<u32>) {
    let task = tasks[given.tasks.first + group.y];
    let head = taps[task.taps];
    scan(1u + task.source, task, scanner);
    storageBarrier();
    for (var candle = scanner; candle < given.candle_strips * 32u; candle += SCANNERS) {
        let element = given.history_strips * 32u + candle;
        var average: Real;
        if head.x == 1 {
            average = term(1u + task.source, task, element);
        } else {
            average = windowed(1u + task.source, element, u32(head.x), true);
        }
        row_cells[row_quad(task.output, (candle >> 2u) & 7u, candle >> 5u) * 4u + (candle & 3u)] = average - head.y * price(element);
    }
    stamp(scanner, SCANNERS);
}
