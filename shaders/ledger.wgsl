// The ledger, in 64-bit integers. Each chunk of a combo's bars is summed up apart, and `merge` then joins the chunks
// in order, with the trades that cross from one to the next. docs/numerics.md has the units and the bound.

// Some combos over some of a slice's bars, which are the signal's: each fill comes the lag later.
struct Booking {
    // The combos whose summaries are held together.
    first_combo: u32,
    combos: u32,
    // The slice's first bar in the series. `start` and `end` count from that bar.
    first_bar: u32,
    start: u32,
    end: u32,
    chunk_bars: u32,
    // For the slice's first bar: its fill's place among the fills, among each side's exits, and in time.
    fills: u32,
    exits: u32,
    moment: u32,
    side_exits: u32,
    hundred: Wide,
    // A trade wins or loses from this size on, and one that passes it by less than `tolerance` may not have.
    decisive: Wide,
    tolerance: u32,
    // The bits that a logarithm loses when it is added up.
    growth_shift: u32,
}

struct Combo {
    bitmasks: vec2<u32>,
    fee: Wide,
    // For each kind of stop, its table or `NONE`.
    tables: vec3<u32>,
    first_bar: u32,
    // 100 over the size, as a gain. A trade multiplies the balance by this plus its net gain, over this.
    stake: Wide,
    padding: vec2<u32>,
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
    // The high half of the worst net gain, from which the host tells ruin.
    worst: i32,
    pnl: Wide,
    // These four are logarithms of the balance.
    growth: Wide,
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
    // Whether a table could not tell where.
    unsure: u32,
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

// A chunk's summary so far, and the position that is open.
struct Progress {
    summary: Summary,
    hold: Hold,
}

const FLAT = 0u;
const SHORT = 2u;

override STOPS: bool = false;
// Each trade takes its own share of the largest size, which is then the one that `Combo` has.
override SIZED: bool = false;

@group(0) @binding(10) var<storage, read> combos: array<Combo>;
// The table of logarithms comes first, in the same form.
@group(0) @binding(24) var<storage, read> fills: array<Fill>;
// Three numbers for each entry bar: the moment of its exit, and its gain.
@group(0) @binding(25) var<storage, read> exits: array<u32>;
@group(0) @binding(33) var<storage, read_write> summaries: array<Summary>;

var<private> combo: Combo;
// A copy, since a compiler may load a uniform again at each turn of a loop.
var<private> booking: Booking;
// Worked out once for the same reason: the edges of a trade's outcomes, and where each of the combo's tables starts.
var<private> losing_below: Wide;
var<private> winning_above: Wide;
var<private> unsure_below: Wide;
var<private> table_starts: vec3<u32>;
var<private> stake_logarithm: Wide;
var<private> size_share: Wide;

// 2⁵⁶ times the natural logarithm of a number from 2³² up, less a constant.
fn logarithm(value: Wide) -> Wide {
    let zeros = countLeadingZeros(high_half(value)) % 32u;
    let mantissa = raised(value, zeros);
    // It has a reciprocal that leaves the mantissa at 1 − y, with y under 2⁻¹⁰, and the logarithm of 1 over that.
    let entry = fills[extractBits(high_half(mantissa), 21u, 10u)];
    let by = low_half(entry.reciprocal);
    let y = subtract(joined(0u, 1u << 31u), add(product(high_half(mantissa), by), joined(rough_high(low_half(mantissa), by), 0u)));
    let short = low_half(lowered(y, 21u));
    let square = product(short, short);
    // y + y²/2 + y³(1/3 + y/4)
    let rest = rough_high(high_half(square), rough_high(short, 0x55555555u + (short >> 12u)));
    let series = add(add(y, lowered(square, 22u)), joined(2u * rest, 0u));
    return subtract(entry.price, add(lowered(series, 7u), multiple_of(joined(0xf7d1cf7au, 0xb17217u), zeros)));
}

// That of the factor by which this gain multiplies the balance. It is only some number near ruin.
fn growth_of(gain: Wide) -> Wide {
    return subtract(logarithm(add(combo.stake, gain)), stake_logarithm);
}

// The gain that would do the same to the balance at the combo's size.
fn sized(gain: Wide) -> Wide {
    if SIZED {
        return select(share_of(gain, size_share), gain, (low_half(size_share) & high_half(size_share)) == NONE);
    }
    return gain;
}

fn take_up(own: Combo) {
    booking = given.booking;
    combo = own;
    losing_below = subtract(Wide(), booking.decisive);
    winning_above = subtract(booking.decisive, joined(1u, 0u));
    unsure_below = add(booking.decisive, joined(booking.tolerance, 0u));
    table_starts = booking.exits + 6u * booking.side_exits * combo.tables;
    stake_logarithm = logarithm(combo.stake);
}

// Of two stops at one moment, the price reaches the better level first.
fn with_stop(hold: Hold, table: u32, at: u32) -> Hold {
    var next = hold;
    if table != NONE {
        let moment = exits[at];
        let gain = joined(exits[at + 1u], exits[at + 2u]);
        let is_first = (moment < hold.stop) | ((moment == hold.stop) & is_less(hold.stop_gain, gain));
        next.stop = min(hold.stop, moment);
        next.unsure |= u32(moment == UNSURE_EXIT);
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
    stats.pnl = add(stats.pnl, net);
    stats.worst = min(stats.worst, signed_high_half(sized(net)));
    stats.growth = add(stats.growth, shifted(growth_of(sized(net)), booking.growth_shift));
    let fall = subtract(stats.peak, stats.growth);
    stats.peak = select(stats.peak, stats.growth, is_negative(fall));
    stats.trough = lesser(stats.trough, stats.growth);
    stats.drawdown = greater(stats.drawdown, fall);
    // Inverting the bits is one unit short of negating, and cheaper.
    let size = vec2(low_half(gain), high_half(gain)) ^ vec2(bitcast<u32>(signed_high_half(gain) >> 31u));
    stats.large_squares = add(stats.large_squares, product(size.y, size.y));
    stats.small_squares = add(add(stats.small_squares, product(2u * size.y, size.x)), joined((size.x >> 16u) * (size.x >> 16u), 0u));
    return stats;
}

// A chunk's bars from the first that the combo acts on.
fn bars_of(chunk: u32) -> vec2<u32> {
    let start = booking.start + chunk * booking.chunk_bars;
    let first = max(combo.first_bar, booking.first_bar) - booking.first_bar;
    return vec2(max(start, first), min(start + booking.chunk_bars, booking.end));
}

fn summary_place(task: u32, chunk: u32) -> u32 {
    return chunk * booking.combos + task - booking.first_combo;
}

fn starting(position: u32) -> Progress {
    return Progress(Summary(Stats(), position, NONE, FLAT, 0u), Hold());
}

fn with_change(before: Progress, position: u32, bar: u32, fill: Fill) -> Progress {
    var summary = before.summary;
    if before.hold.position != FLAT {
        summary.stats = with_trade(summary.stats, gain_of(before.hold, fill.price, booking.moment + BAR_MOMENTS * bar));
        summary.stats.unsure |= before.hold.unsure;
    }
    summary.first_change = min(summary.first_change, bar);
    summary.last_change = bar;
    summary.last_position = position;
    return Progress(summary, opened(position, bar, fill.reciprocal));
}
