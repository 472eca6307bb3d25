// Follows a combo bar by bar, where each trade has stops and a size of its own, or depends on the one before. The file
// that comes after this one has `book_trade` and `pass_close`. 

struct Singling {
    tasks: Tasks,
    booking: Booking,
    signals: Signals,
    windows: Windows,
    last_close: Wide,
    chunks: u32,
    coarsening: u32,
    // What the bitmasks of the entry conditions are XORed with.
    entry_masks: vec2<u32>,
    // For the slice's first bar, in `fills`: its fill's ranges, and its signal's value in the first row, two to an entry.
    ranges: u32,
    amounts: u32,
    amount_stride: u32,
    // In `trails`: the first account's, and the first combo's from its last chunk.
    trails: u32,
    handovers: u32,
    days: u32,
}

struct SingleCombo {
    combo: Combo,
    // For long and for short, the bitmask of the entry condition or `NONE`.
    entries: vec2<u32>,
    max_hold: u32,
    flags: u32,
    // For each stop and the size, its row or `NONE`.
    rows: vec4<u32>,
    // In fp64, each stop's percentage or what its row is multiplied by.
    loss: Wide,
    profit: Wide,
    trailing: Wide,
    padding: Wide,
}

// All that an account carries from one bar to the next.
struct Trail {
    hold: Hold,
    wanted: u32,
    deadline: u32,
    entry: Wide,
    best: Wide,
    // Distances in price, of which the last is from the best price.
    loss: Wide,
    profit: Wide,
    trailing: Wide,
    share: Wide,
    trailing_share: Float,
}

const REENTERS = 1u;
const FILLS_AT_OPEN = 2u;
const HAS_STOPS = 4u;

@group(0) @binding(0) var<uniform> given: Singling;
@group(0) @binding(11) var<storage, read> single_combos: array<SingleCombo>;
@group(0) @binding(41) var<storage, read_write> trails: array<Trail>;

var<private> own: SingleCombo;
var<private> trail: Trail;

fn take_up_single(task: u32) {
    own = single_combos[task];
    take_up_signal(own.combo);
}

fn take_up_trail(carried: Trail) {
    trail = carried;
    size_share = carried.share;
}

fn amount(row: u32, bar: u32, usual: Wide) -> Wide {
    let place = given.amounts + select(row, 0u, row == NONE) * given.amount_stride + bar;
    let both = fills[place / 2u];
    return select(select(both.price, both.reciprocal, place % 2u == 1u), usual, row == NONE);
}

fn own_share(multiple: Wide, row: u32, bar: u32) -> Float {
    return stop_share(multiple, amount(row, bar, joined(0u, 0x3ff00000u)));
}

fn is_lost(price: Wide) -> bool {
    return meets(subtract(price, trail.entry), trail.entry, trail.loss);
}

fn is_won(price: Wide) -> bool {
    return meets(subtract(trail.entry, price), trail.entry, trail.profit);
}

fn is_trailed(price: Wide) -> bool {
    return meets(subtract(price, trail.best), trail.best, trail.trailing);
}

fn take_in(price: Wide) {
    if is_negative(subtract(trail.best, price)) {
        trail.best = price;
        trail.trailing = distance_from(price, trail.trailing_share);
    }
}

// The price at which a stop closes the position within a bar, or zero. Stops on closes have the close for all four.
fn stop_within(bar: u32) -> Wide {
    let is_short = trail.hold.position == SHORT;
    let ends = fills[given.ranges + 2u * bar];
    let extremes = fills[given.ranges + 2u * bar + 1u];
    let open = negated_if(ends.price, is_short);
    let worst = negated_if(select(extremes.reciprocal, extremes.price, is_short), is_short);
    let most = negated_if(select(extremes.price, extremes.reciprocal, is_short), is_short);
    let before = trail;
    take_in(most);
    var price = Wide();
    if is_lost(worst) | is_won(most) | is_trailed(worst) {
        let after = trail;
        let last = select(Wide(), subtract(trail.best, trail.trailing), is_trailed(negated_if(ends.reciprocal, is_short)));
        price = select(last, add(trail.entry, trail.profit), is_won(most));
        trail = before;
        let is_gapped = is_lost(open) | is_won(open) | is_trailed(open);
        take_in(open);
        let lost = subtract(trail.entry, trail.loss);
        let trailed = subtract(trail.best, trail.trailing);
        let has_lost = is_lost(worst);
        price = select(price, lost, has_lost);
        price = select(price, trailed, is_trailed(worst) & (!has_lost | is_negative(subtract(lost, trailed))));
        price = select(price, open, is_gapped);
        trail = after;
    }
    return magnitude(price);
}

fn enter(bar: u32) {
    let fill = fills[booking.fills + bar];
    let entry = negated_if(fill.price, trail.wanted == SHORT);
    let trailing = own_share(own.trailing, own.rows.z, bar);
    take_up_trail(Trail(
        Hold(trail.wanted, booking.first_bar + bar, NONE, 0u, fill.reciprocal, Wide()),
        trail.wanted,
        booking.first_bar + bar + own.max_hold,
        entry,
        entry,
        distance_from(entry, own_share(own.loss, own.rows.x, bar)),
        distance_from(entry, own_share(own.profit, own.rows.y, bar)),
        distance_from(entry, trailing),
        amount(own.rows.w, bar, joined(NONE, NONE)),
        trailing,
    ));
}

fn meets_entry(position: u32, bar: u32) -> bool {
    let bitmask = select(own.entries.x, own.entries.y, position == SHORT);
    let mask = select(given.entry_masks.x, given.entry_masks.y, position == SHORT);
    let strip = signals[given.signals.bitmasks + select(bitmask, 0u, bitmask == NONE) * given.signals.strips + bar / 32u];
    return (bitmask == NONE) | ((((strip ^ mask) >> (bar % 32u)) & 1u) == 1u);
}

// Goes from the first bar to the last, unless the wanted position changes from `limit` on. It then books what that
// change closes, leaves the rest to another, and returns false.
fn follow(bars: vec2<u32>, limit: u32) -> bool {
    var is_own = true;
    for (var bar = bars.x; is_own & (bar < bars.y); bar++) {
        let position = position_at(wanted(bar / 32u), bar % 32u);
        let is_change = position != trail.wanted;
        let may_reenter = ((own.flags & REENTERS) != 0u) & (trail.hold.position == FLAT);
        for (var turn = 0u; turn < 2u; turn++) {
            let is_fill = (turn == 0u) == ((own.flags & FILLS_AT_OPEN) != 0u);
            let is_held = trail.hold.position != FLAT;
            var price = Wide();
            if is_held & is_fill & (is_change | (booking.first_bar + bar == trail.deadline)) {
                price = fills[booking.fills + bar].price;
            }
            if is_held & !is_fill & ((own.flags & HAS_STOPS) != 0u) {
                price = stop_within(bar);
            }
            if !is_zero(price) {
                book_trade(gain_of(trail.hold, price, 0u));
                trail.hold = Hold();
            }
            is_own &= !(is_fill & is_change & (bar >= limit));
            if is_own & is_fill & (is_change | may_reenter) {
                trail.wanted = position;
                if (position != FLAT) & (is_change | meets_entry(position, bar)) {
                    enter(bar);
                }
            }
        }
        pass_close(bar);
    }
    return is_own;
}
