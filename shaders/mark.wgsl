// Marks an account to market. An invocation goes from event to event: a trade, the end of a day, or a run of closes whose
// order cannot matter.

struct Marking {
    tasks: Tasks,
    booking: Booking,
    signals: Signals,
    windows: Windows,
    // For the slice's first bar: its fill's place among the extents, and among the days' ends.
    leaves: u32,
    days: u32,
}

// A binary tree over the closes. Node i covers nodes 2i and 2i + 1.
struct Extent {
    low: Wide,
    high: Wide,
}

const LONGEST_RUN = 65536u;

@group(0) @binding(0) var<uniform> given: Marking;
@group(0) @binding(28) var<storage, read> extents: array<Extent>;

var<private> leaves: u32;

// A node at either end may be taken in twice, which does no harm.
fn extent_of(start: u32, end: u32) -> Extent {
    var all = extents[leaves + start];
    for (var nodes = leaves + vec2(start, end); nodes.x < nodes.y; nodes = (nodes + vec2(1u, 0u)) / 2u) {
        let first = extents[nodes.x];
        let last = extents[nodes.y - 1u];
        all = Extent(lesser(all.low, lesser(first.low, last.low)), greater(all.high, greater(first.high, last.high)));
    }
    return all;
}

fn open_gain(price: Wide) -> Wide {
    return select(gain_of(equity.hold, price, 0u), Wide(), equity.hold.position == FLAT);
}

// Takes in these closes, unless they hold both a new peak and a range wider than the drawdown: then their order matters.
fn observe(start: u32, end: u32) -> bool {
    let is_held = equity.hold.position != FLAT;
    let is_short = equity.hold.position == SHORT;
    let extent = extent_of(start, select(start, end, is_held));
    let least = open_gain(select(extent.low, extent.high, is_short));
    let bottom = growth_of(least);
    let top = growth_of(open_gain(select(extent.high, extent.low, is_short)));
    if (end - start > 1u) & is_less(equity.fall, top) & is_less(equity.drawdown, subtract(top, bottom)) {
        return false;
    }
    take_closes(least, bottom, top, select(0u, end - start, is_held));
    return true;
}

fn close_position(price: Wide, moment: u32) {
    take_trade(select(subtract(gain_of(equity.hold, price, moment), combo.fee), Wide(), equity.hold.position == FLAT));
    equity.hold = Hold();
}

// `last` is the bar at whose close a window ends its day and books its position.
fn follow(bars: vec2<u32>, last: u32) {
    let first_fill = booking.moment / BAR_MOMENTS;
    let last_strip = (bars.y - 1u) / 32u;
    let first_day = given.days;
    var strip = bars.x / 32u;
    var sides = wanted(strip);
    var run = LONGEST_RUN;
    var bar = bars.x;
    while bar < bars.y {
        let unchanged = vec2(0u) - vec2(equity.wanted & 1u, equity.wanted >> 1u);
        var changes = ((sides.x ^ unchanged.x) | (sides.y ^ unchanged.y)) & select(NONE, NONE << (bar % 32u), strip == bar / 32u);
        while (changes == 0u) & (strip < last_strip) {
            strip++;
            sides = wanted(strip);
            changes = (sides.x ^ unchanged.x) | (sides.y ^ unchanged.y);
        }
        let change = (32u * strip) | firstTrailingBit(changes);
        let event = min(change, select(min(equity.hold.stop / BAR_MOMENTS - first_fill, last), NONE, equity.hold.position == FLAT));
        let day_end = min(day_ends[first_day + bar] - first_fill, last) + 1u;
        let end = min(min(event, bars.y), min(day_end, bar + run));
        if bar < end {
            let is_taken = observe(bar, end);
            run = select((end - bar) / 2u, min(2u * run, LONGEST_RUN), is_taken);
            bar = select(bar, end, is_taken);
        }
        if bar == day_end {
            end_day(growth_of(open_gain(extents[leaves + bar - 1u].low)));
        }
        if (bar == event) & (bar < bars.y) {
            let fill = fills[booking.fills + bar];
            let is_change = bar == change;
            let moment = select(BAR_MOMENTS * (first_fill + bar + 1u), booking.moment + BAR_MOMENTS * bar, is_change);
            close_position(select(extents[leaves + bar].low, fill.price, is_change), moment);
            if is_change {
                equity.wanted = position_at(sides, bar % 32u);
                equity.hold = opened(equity.wanted, bar, fill.reciprocal);
            }
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn mark_to_market(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_up_signal(combos[task_of(id.x)]);
    leaves = given.leaves;
    equity = equities[account_place(id.x)];
    follow(bars_of(0u), select(NONE, booking.end - 1u, closes_window(id.x)));
    equities[account_place(id.x)] = equity;
    stamp(id.x, invocations());
}
