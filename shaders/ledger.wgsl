// The ledger, in 64-bit integers. `book` sums up each chunk of a combo's bars apart, and `merge` joins the chunks
// in order, with the trades that cross from one to the next. docs/numerics.md has the units and the bound.

// One dispatch over some of a stretch's bars, which are the signal's: each fill comes the lag later.
struct Booking {
    first_task: u32,
    tasks: u32,
    // The stretch's first bar in the series, and its strips. `start` and `end` count from that bar.
    first_bar: u32,
    strips: u32,
    planes: u32,
    start: u32,
    end: u32,
    chunk_bars: u32,
    chunks: u32,
    // For the stretch's first bar: its fill's place among the fills, among each side's exits, and in time.
    fills: u32,
    exits: u32,
    moment: u32,
    side_exits: u32,
    // The bits that a chunk's sums lose when they are merged.
    coarsening: u32,
    // What the two planes are XORed with, and whether long and short may be held.
    masks: vec2<u32>,
    allowed: vec2<u32>,
    hundred: Wide,
    // A trade wins or loses from this size on, and one that passes it by less than `tolerance` may not have.
    decisive: Wide,
    last_close: Wide,
    tolerance: u32,
    // Among the accounts: the whole series', the current window's, and where a window that ends here is kept.
    whole: u32,
    window: u32,
    closed: u32,
    // Whether the window starts afresh here, and whether the series ends here.
    opens_window: u32,
    ends_series: u32,
}

struct Combo {
    planes: vec2<u32>,
    fee: Wide,
    // For each kind of stop, its table or `NONE`.
    tables: vec3<u32>,
    first_bar: u32,
}

struct Fill {
    price: Wide,
    // 100 over the price.
    reciprocal: Wide,
}

// All but the squares are after the fee.
struct Stats {
    trades: u32,
    wins: u32,
    unsure: u32,
    padding: u32,
    equity: Wide,
    peak: Wide,
    trough: Wide,
    drawdown: Wide,
    won: Wide,
    lost: Wide,
    // The squared gains add up to 2⁶⁴ times the first and 2³² times the second.
    large_squares: Wide,
    small_squares: Wide,
}

// A wanted position since it last changed, and where a stop closes it.
struct Hold {
    position: u32,
    entry: u32,
    stop: u32,
    padding: u32,
    reciprocal: Wide,
    stop_gain: Wide,
}

struct Account {
    stats: Stats,
    hold: Hold,
}

// The trades between a chunk's first change and its last.
struct Summary {
    stats: Stats,
    first_position: u32,
    first_change: u32,
    last_position: u32,
    last_change: u32,
}

const FLAT = 0u;
const SHORT = 2u;

override STOPS: bool = false;

@group(0) @binding(0) var<uniform> given_booking: Booking;
@group(0) @binding(10) var<storage, read> combos: array<Combo>;
@group(0) @binding(24) var<storage, read> fills: array<Fill>;
// Three numbers for each entry bar: the moment of its exit, and its gain.
@group(0) @binding(25) var<storage, read> exits: array<u32>;
@group(0) @binding(31) var<storage, read> signals: array<u32>;
@group(0) @binding(33) var<storage, read_write> summaries: array<Summary>;
@group(0) @binding(34) var<storage, read_write> accounts: array<Account>;

var<private> combo: Combo;
// A copy, since a compiler may load a uniform again at each turn of a loop.
var<private> booking: Booking;
// Worked out once for the same reason: the edges of a trade's outcomes, and where each of the combo's tables starts.
var<private> losing_below: Wide;
var<private> winning_above: Wide;
var<private> unsure_below: Wide;
var<private> table_starts: vec3<u32>;

fn take_up(task: u32) {
    combo = combos[task];
    losing_below = subtract(Wide(), booking.decisive);
    winning_above = subtract(booking.decisive, joined(1u, 0u));
    unsure_below = add(booking.decisive, joined(booking.tolerance, 0u));
    table_starts = booking.exits + 6u * booking.side_exits * combo.tables;
}

// Of two stops at one moment, the price reaches the better level first.
fn with_stop(hold: Hold, table: u32, at: u32) -> Hold {
    var next = hold;
    if table != NONE {
        let moment = exits[at];
        let gain = joined(exits[at + 1u], exits[at + 2u]);
        let is_first = (moment < hold.stop) | ((moment == hold.stop) & is_less(hold.stop_gain, gain));
        next.stop = min(hold.stop, moment);
        next.stop_gain = select(hold.stop_gain, gain, is_first);
    }
    return next;
}

fn opened(position: u32, bar: u32, reciprocal: Wide) -> Hold {
    let hold = Hold(position, booking.first_bar + bar, NONE, 0u, reciprocal, Wide());
    if STOPS {
        let at = table_starts + 3u * (select(0u, booking.side_exits, position == SHORT) + bar);
        return with_stop(with_stop(with_stop(hold, combo.tables.x, at.x), combo.tables.y, at.y), combo.tables.z, at.z);
    }
    return hold;
}

fn gain_of(hold: Hold, price: Wide, moment: u32) -> Wide {
    // −1 for a short position. Inverting both sides negates their difference.
    let short = extractBits(i32(hold.position), 1u, 1u);
    let gain = subtract(inverted(high_product(price, hold.reciprocal), short), inverted(booking.hundred, short));
    return select(gain, hold.stop_gain, STOPS & (hold.stop < moment));
}

fn with_trade(before: Stats, gain: Wide) -> Stats {
    var stats = before;
    let net = subtract(gain, combo.fee);
    let is_win = is_less(winning_above, net);
    stats.trades++;
    stats.wins += u32(is_win);
    // `&&` would be a branch.
    stats.unsure = select(stats.unsure, 1u, is_win & is_less(net, unsure_below));
    stats.won = add(stats.won, select(Wide(), net, is_win));
    stats.lost = subtract(stats.lost, select(Wide(), net, is_less(net, losing_below)));
    stats.equity = add(stats.equity, net);
    let fall = subtract(stats.peak, stats.equity);
    stats.peak = select(stats.peak, stats.equity, is_negative(fall));
    stats.trough = lesser(stats.trough, stats.equity);
    stats.drawdown = greater(stats.drawdown, fall);
    // Inverting the bits is one unit short of negating, and cheaper.
    let size = vec2(low_half(gain), high_half(gain)) ^ vec2(bitcast<u32>(signed_high_half(gain) >> 31u));
    stats.large_squares = add(stats.large_squares, product(size.y, size.y));
    stats.small_squares = add(add(stats.small_squares, product(2u * size.y, size.x)), joined((size.x >> 16u) * (size.x >> 16u), 0u));
    return stats;
}

// The bars that are long, and those that are short.
fn wanted(starts: vec2<u32>, strip: u32) -> vec2<u32> {
    let holds = vec2(signals[starts.x + strip], signals[starts.y + strip]) ^ booking.masks;
    return holds & ~holds.yx & booking.allowed;
}

fn position_at(sides: vec2<u32>, bit: u32) -> u32 {
    return ((sides.x >> bit) & 1u) | (((sides.y >> bit) & 1u) << 1u);
}

// A chunk's bars from the first that the combo acts on.
fn bars_of(chunk: u32) -> vec2<u32> {
    let start = booking.start + chunk * booking.chunk_bars;
    let first = max(combo.first_bar, booking.first_bar) - booking.first_bar;
    return vec2(max(start, first), min(start + booking.chunk_bars, booking.end));
}

fn summarise(bars: vec2<u32>) -> Summary {
    let starts = booking.planes + combo.planes * booking.strips;
    var strip = bars.x / 32u;
    let last_strip = (bars.y - 1u) / 32u;
    var sides = wanted(starts, strip);
    var turns = sides ^ (sides << vec2(1u));
    var changes = (turns.x | turns.y) & (0xfffffffeu << (bars.x % 32u));
    var summary = Summary(Stats(), position_at(sides, bars.x % 32u), NONE, FLAT, 0u);
    var hold = Hold();
    // One turn for each change, so that neighbouring combos stay in step through the arithmetic.
    loop {
        // An `if` around a `loop` would be cheaper to pass, but SwiftShader then drops trades.
        while (changes == 0u) & (strip < last_strip) {
            strip++;
            let before = sides >> vec2(31u);
            sides = wanted(starts, strip);
            turns = sides ^ ((sides << vec2(1u)) | before);
            changes = turns.x | turns.y;
        }
        // With no change left, this is past every end.
        let bar = (32u * strip) | firstTrailingBit(changes);
        if bar >= bars.y {
            break;
        }
        changes &= changes - 1u;
        let fill = fills[booking.fills + bar];
        if hold.position != FLAT {
            summary.stats = with_trade(summary.stats, gain_of(hold, fill.price, booking.moment + 4u * bar));
        }
        hold = opened(position_at(sides, bar % 32u), bar, fill.reciprocal);
        summary.first_change = min(summary.first_change, bar);
        summary.last_change = bar;
    }
    summary.last_position = hold.position;
    return summary;
}

@compute @workgroup_size(GROUP_SIZE)
fn book(@builtin(global_invocation_id) id: vec3<u32>) {
    booking = given_booking;
    if id.x >= booking.tasks * booking.chunks {
        return;
    }
    take_up(booking.first_task + id.x % booking.tasks);
    let bars = bars_of(id.x / booking.tasks);
    if bars.x < bars.y {
        summaries[id.x] = summarise(bars);
    }
    stamp(id.x, booking.tasks * booking.chunks);
}

// `later` is in a chunk's finer unit.
fn appended(before: Stats, later: Stats) -> Stats {
    let bits = booking.coarsening;
    let trough = add(before.equity, shifted(later.trough, bits));
    let dropped = joined((low_half(later.large_squares) << 1u) << (31u - 2u * bits), 0u);
    return Stats(
        before.trades + later.trades,
        before.wins + later.wins,
        before.unsure | later.unsure,
        0u,
        add(before.equity, shifted(later.equity, bits)),
        greater(before.peak, add(before.equity, shifted(later.peak, bits))),
        lesser(before.trough, trough),
        greater(greater(before.drawdown, shifted(later.drawdown, bits)), subtract(before.peak, trough)),
        add(before.won, shifted(later.won, bits)),
        add(before.lost, shifted(later.lost, bits)),
        add(before.large_squares, shifted(later.large_squares, 2u * bits)),
        add(before.small_squares, add(shifted(later.small_squares, 2u * bits), dropped)),
    );
}

// With the position booked at this price, unless a stop closed it before this moment.
fn closed(account: Account, price: Wide, moment: u32) -> Stats {
    if account.hold.position == FLAT {
        return account.stats;
    }
    return appended(account.stats, with_trade(Stats(), gain_of(account.hold, price, moment)));
}

fn with_chunk(before: Account, start: u32, summary: Summary) -> Account {
    var account = before;
    // The position may change at the chunk's first bar, and then at its first change.
    for (var turn = u32(summary.first_position == before.hold.position); turn < 1u + u32(summary.first_change != NONE); turn++) {
        let exit = select(start, summary.first_change, turn == 1u);
        let entry = select(start, summary.last_change, turn == 1u);
        account.stats = closed(account, fills[booking.fills + exit].price, booking.moment + 4u * exit);
        account.hold = opened(select(summary.first_position, summary.last_position, turn == 1u), entry, fills[booking.fills + entry].reciprocal);
    }
    account.stats = appended(account.stats, summary.stats);
    return account;
}

// y is 0 for the whole series' account, and 1 for the window's.
@compute @workgroup_size(GROUP_SIZE)
fn merge(@builtin(global_invocation_id) id: vec3<u32>) {
    booking = given_booking;
    if id.x >= booking.tasks {
        return;
    }
    let task = booking.first_task + id.x;
    take_up(task);
    let is_window = id.y == 1u;
    let at = task + select(booking.whole, booking.window, is_window);
    var account = Account();
    if !is_window || booking.opens_window == 0u {
        account = accounts[at];
    }
    for (var chunk = 0u; chunk < booking.chunks; chunk++) {
        let bars = bars_of(chunk);
        if bars.x < bars.y {
            account = with_chunk(account, bars.x, summaries[chunk * booking.tasks + id.x]);
        }
    }
    accounts[at] = account;
    let end = (booking.moment & ~3u) + 4u * booking.end;
    let was_stopped = account.hold.stop < end;
    if select(booking.ends_series != 0u && was_stopped, booking.closed != NONE, is_window) {
        // A position that is kept tells the host that no stop ended it.
        account.stats = closed(account, booking.last_close, end);
        account.hold.position = select(account.hold.position, FLAT, was_stopped);
        accounts[task + select(booking.whole, booking.closed, is_window)] = account;
    }
    stamp(id.x, booking.tasks);
}
