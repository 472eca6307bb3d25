// Books combos trade by trade. What follows a change of the wanted position owes nothing to what came before, so an
// invocation takes the positions that one chunk's changes open, and `merge_singly` the one that each account had.

var<private> booked: Stats;

fn book_trade(gain: Wide) {
    booked = with_trade(booked, gain);
}

fn pass_close(bar: u32) {}

fn finished() -> Stats {
    booked.unsure |= u32(is_unsure);
    return booked;
}

// The first of these bars at which the wanted position changes, or a later bar. There is a bar before them.
fn first_change(bars: vec2<u32>) -> u32 {
    let before = position_at(wanted((bars.x - 1u) / 32u), (bars.x - 1u) % 32u);
    let unchanged = vec2(0u) - vec2(before & 1u, before >> 1u);
    var found = NONE;
    for (var strip = bars.x / 32u; (found == NONE) & (32u * strip < bars.y); strip++) {
        let turns = wanted(strip) ^ unchanged;
        let changes = (turns.x | turns.y) & select(NONE, NONE << (bars.x % 32u), strip == bars.x / 32u);
        found = (32u * strip) | firstTrailingBit(changes);
    }
    return found;
}

@compute @workgroup_size(GROUP_SIZE)
fn book_singly(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_up_single(task_of(id.x));
    let chunk = bars_of(part_of(id.x));
    let start = first_change(vec2(max(chunk.x, bars_of(0u).x + 1u), chunk.y));
    trail.wanted = NONE;
    if follow(vec2(select(NONE, start, start < chunk.y), booking.end), chunk.y) & (start < chunk.y) {
        trails[given.handovers + task_of(id.x)] = trail;
    }
    summaries[summary_place(task_of(id.x), part_of(id.x))].stats = finished();
    stamp(id.x, invocations());
}

@compute @workgroup_size(GROUP_SIZE)
fn merge_singly(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let task = task_of(id.x);
    take_up_single(task);
    take_up_trail(trails[given.trails + account_place(id.x)]);
    let first = bars_of(0u).x;
    if !follow(vec2(first, booking.end), first + 1u) {
        take_up_trail(trails[given.handovers + task]);
    }
    var stats = appended(accounts[account_place(id.x)].stats, finished());
    for (var chunk = 0u; chunk < given.chunks + low_half(own.padding); chunk++) {
        stats = appended(stats, summaries[summary_place(task, chunk)].stats);
    }
    // A position that is kept tells the host that no stop ended it.
    if closes_window(id.x) & (trail.hold.position != FLAT) {
        stats = appended(stats, with_trade(Stats(), gain_of(trail.hold, given.last_close, 0u)));
    }
    accounts[account_place(id.x)] = Account(stats, trail.hold);
    trails[given.trails + account_place(id.x)] = trail;
    stamp(id.x, invocations());
}
