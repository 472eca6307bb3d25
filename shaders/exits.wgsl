// Where one stop closes a position, for every entry bar. That does not depend on the rule, so all combos look it up.
// A task is one value of one stop on one side, and an invocation takes one entry bar.

struct Tabling {
    tasks: Tasks,
    first_entry: u32,
    bars: u32,
    // In `ledger`: the first entry's fill and its exit in the first table, and from one task's exits to the next's.
    fills: u32,
    exits: u32,
    side_exits: u32,
    // The bars from an entry to its first test.
    wait: u32,
    hundred: Wide,
}

struct ExitTask {
    // In fp64.
    percent: Wide,
    stop: u32,
    // No exit comes earlier in its bar. Where stops are on closes, it is the close.
    least_phase: u32,
}

// As `Stop` and `Phase` have them.
const PROFIT = 1u;
const TRAILING = 2u;
const OPEN = 0u;
const WORST = 1u;
const BEST = 2u;
const RETREAT = 3u;

// A search that takes more steps is left to the host.
const MOST_STEPS = 4096u;

@group(0) @binding(0) var<uniform> given: Tabling;
@group(0) @binding(10) var<storage, read> exit_tasks: array<ExitTask>;
@group(0) @binding(26) var<storage, read_write> ledger: array<u32>;
// For the whole series: each bar's open and close, then its high and low, then those of each 2 bars, each 4, and so on.
@group(0) @binding(28) var<storage, read> ranges: array<array<Wide, 2>>;

var<private> task: ExitTask;
var<private> share: Float;
var<private> anchor: Wide;
var<private> distance: Wide;

fn take_in(price: Wide) {
    if (task.stop == TRAILING) & is_negative(subtract(anchor, price)) {
        anchor = price;
        distance = distance_from(price, share);
    }
}

fn is_met(price: Wide) -> bool {
    return meets(negated_if(subtract(price, anchor), task.stop == PROFIT), anchor, distance);
}

fn stop_level() -> Wide {
    return subtract(anchor, negated_if(distance, task.stop == PROFIT));
}

fn wide_at(place: u32) -> Wide {
    return joined(ledger[place], ledger[place + 1u]);
}

@compute @workgroup_size(GROUP_SIZE)
fn exit_tables(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let table = given.tasks.first + id.x / given.tasks.width;
    let entry = id.x % given.tasks.width;
    let is_short = table % 2u == 1u;
    task = exit_tasks[table / 2u];
    share = stop_share(task.percent, joined(0u, 0x3ff00000u));
    anchor = negated_if(wide_at(given.fills + 4u * entry), is_short);
    distance = distance_from(anchor, share);
    var moment = NONE;
    var price = Wide();
    // The next 2^level bars are passed over if they cannot meet the stop, and else are halved.
    var bar = given.first_entry + entry + given.wait;
    var level = 0u;
    var first_range = given.bars;
    for (var steps = 0u; (moment == NONE) & (bar < given.bars); steps++) {
        let range = ranges[first_range + (bar >> level)];
        let worst = negated_if(select(range[1], range[0], is_short), is_short);
        let most = negated_if(select(range[0], range[1], is_short), is_short);
        let before = array(anchor, distance);
        take_in(most);
        let may_stop = is_met(select(worst, most, task.stop == PROFIT));
        if may_stop & (level == 0u) {
            let open = negated_if(ranges[bar][0], is_short);
            var phase = select(NONE, RETREAT, is_met(negated_if(ranges[bar][1], is_short)));
            let after = array(anchor, distance);
            price = stop_level();
            anchor = before[0];
            distance = before[1];
            let is_gapped = is_met(open);
            take_in(open);
            if (task.stop == PROFIT) | is_met(worst) {
                phase = select(WORST, BEST, task.stop == PROFIT);
                price = stop_level();
            }
            phase = select(phase, OPEN, is_gapped);
            price = select(price, open, is_gapped);
            moment = select(BAR_MOMENTS * bar + max(phase, task.least_phase), NONE, phase == NONE);
            anchor = after[0];
            distance = after[1];
        }
        if may_stop & (level > 0u) {
            anchor = before[0];
            distance = before[1];
            level--;
            first_range -= ((given.bars - 1u) >> level) + 1u;
        } else {
            bar += 1u << level;
            let climbs = ((bar >> level) & 1u) == 0u;
            first_range += select(0u, ((given.bars - 1u) >> level) + 1u, climbs);
            level += u32(climbs);
        }
        moment = select(moment, UNSURE_EXIT, is_unsure | (steps == MOST_STEPS));
    }
    let gain = negated_if(subtract(high_product(magnitude(price), wide_at(given.fills + 4u * entry + 2u)), given.hundred), is_short);
    let place = given.exits + 3u * (table * given.side_exits + entry);
    ledger[place] = moment;
    ledger[place + 1u] = low_half(gain);
    ledger[place + 2u] = high_half(gain);
    stamp(id.x, invocations());
}
