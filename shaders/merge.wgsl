// Joins each combo's summaries to its accounts.

struct Merging {
    tasks: Tasks,
    booking: Booking,
    windows: Windows,
    last_close: Wide,
    chunks: u32,
    // The bits that a chunk's sums lose when they are merged.
    coarsening: u32,
    ends_series: u32,
    // Where the table has just one combo, whose terms all share: the place of each task's first bar. Else 0.
    first_bars: u32,
}

@group(0) @binding(0) var<uniform> given: Merging;
@group(0) @binding(11) var<storage, read> first_bars: array<u32>;

// With the position booked at this price, unless a stop closed it before this moment.
fn closed(account: Account, price: Wide, moment: u32) -> Stats {
    if account.hold.position == FLAT {
        return account.stats;
    }
    var trade = with_trade(Stats(), gain_of(account.hold, price, moment));
    trade.unsure |= account.hold.unsure;
    return appended(account.stats, trade);
}

fn with_chunk(before: Account, start: u32, summary: Summary) -> Account {
    var account = before;
    // The position may change at the chunk's first bar, and then at its first change.
    for (var turn = u32(summary.first_position == before.hold.position); turn < 1u + u32(summary.first_change != NONE); turn++) {
        let exit = select(start, summary.first_change, turn == 1u);
        let entry = select(start, summary.last_change, turn == 1u);
        account.stats = closed(account, fills[booking.fills + exit].price, booking.moment + BAR_MOMENTS * exit);
        account.hold = opened(select(summary.first_position, summary.last_position, turn == 1u), entry, fills[booking.fills + entry].reciprocal);
    }
    account.stats = appended(account.stats, summary.stats);
    return account;
}

@compute @workgroup_size(GROUP_SIZE)
fn merge(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let task = task_of(id.x);
    var own = combos[select(0u, task, given.first_bars == 0u)];
    if given.first_bars != 0u {
        own.first_bar = max(own.first_bar, first_bars[given.first_bars + task]);
    }
    take_up(own);

    var account = accounts[account_place(id.x)];
    for (var chunk = 0u; chunk < given.chunks; chunk++) {
        let bars = bars_of(chunk);
        if bars.x < bars.y {
            account = with_chunk(account, bars.x, summaries[summary_place(task, chunk)]);
        }
    }
    let end = (booking.moment & ~(BAR_MOMENTS - 1u)) + BAR_MOMENTS * booking.end;
    let was_stopped = account.hold.stop < end;
    if closes_window(id.x) | ((given.ends_series != 0u) & was_stopped) {
        // A position that is kept tells the host that no stop ended it.
        account.stats = closed(account, given.last_close, end);
        account.hold.position = select(account.hold.position, FLAT, was_stopped);
    }
    accounts[account_place(id.x)] = account;
    stamp(id.x, invocations());
}
