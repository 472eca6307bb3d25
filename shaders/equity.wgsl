// An account that is marked to market. All levels are logarithms, in the unit of `logarithm`.

struct Equity {
    // Flat once a stop has closed it.
    hold: Hold,
    // The peak over the balance, the deepest fall, and the balance over the equity at the end of the day before.
    fall: Wide,
    drawdown: Wide,
    today: Wide,
    wanted: u32,
    held_closes: u32,
    // As in `Stats`, with the open gains too.
    worst: i32,
    unsure: u32,
    // The days' relative changes, and their squares.
    rises: Float,
    falls: Float,
    rising_squares: Float,
    falling_squares: Float,
}

// In the high half. A fall by e⁴⁰ is a drawdown of 100% to the last digit, so no deeper one is told apart.
const ONE = 0x1000000;
const DEEPEST = 40 * ONE;

// For each bar, the last of its day.
@group(0) @binding(29) var<storage, read> day_ends: array<u32>;
@group(0) @binding(39) var<storage, read_write> equities: array<Equity>;

var<private> equity: Equity;

// 2⁶⁰(eˣ − 1) for x from −64 to 2: the series of x over a power of two, which is then doubled back.
fn relative_change(x: Wide) -> Wide {
    let halvings = 15u - min(countLeadingZeros(high_half(magnitude(x))), 15u);
    let y = raised(shifted(x, halvings), 8u);
    var series = add(joined(0x22222222u, 0x222222u), share_of(y, joined(0x05b05b06u, 0x5b05bu)));
    series = add(joined(0xaaaaaaabu, 0xaaaaaau), share_of(y, series));
    series = add(joined(0xaaaaaaabu, 0x2aaaaaau), share_of(y, series));
    series = add(joined(0u, 1u << 27u), share_of(y, series));
    series = add(joined(0u, 1u << 28u), share_of(y, series));
    var change = share_of(y, series);
    for (var left = halvings; left > 0u; left--) {
        let size = raised(magnitude(change), 2u);
        change = add(add(change, change), high_product(size, size));
    }
    return change;
}

// Closes whose order cannot matter, with their least open gain and the extent of the equity over the balance.
fn take_closes(least: Wide, bottom: Wide, top: Wide, held: u32) {
    equity.fall = greater(equity.fall, top);
    equity.drawdown = greater(equity.drawdown, subtract(equity.fall, bottom));
    equity.worst = min(equity.worst, signed_high_half(least));
    equity.held_closes += held;
}

// `open` is the equity over the balance.
fn end_day(open: Wide) {
    let growth = add(equity.today, open);
    equity.today = subtract(Wide(), open);
    equity.unsure |= u32(signed_high_half(growth) >= 2 * ONE);
    let change = relative_change(growth);
    let size = normalised(magnitude(change), BIAS - 60);
    let square = times(size, size);
    if is_negative(change) {
        equity.falls = plus(equity.falls, size);
        equity.falling_squares = plus(equity.falling_squares, square);
    } else {
        equity.rises = plus(equity.rises, size);
        equity.rising_squares = plus(equity.rising_squares, square);
    }
}

fn take_trade(net: Wide) {
    let growth = growth_of(net);
    equity.fall = lesser(subtract(equity.fall, growth), joined(0u, u32(DEEPEST)));
    equity.today = add(equity.today, growth);
    equity.worst = min(equity.worst, signed_high_half(net));
    equity.unsure |= u32(abs(signed_high_half(equity.today)) >= DEEPEST);
}
