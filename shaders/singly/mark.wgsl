// Marks an account to market as it is followed bar by bar.

// The bar at whose close a window ends its day and books its position.
var<private> last_bar: u32;

fn book_trade(gain: Wide) {
    take_trade(sized(subtract(gain, combo.fee)));
}

fn pass_close(bar: u32) {
    let gain = gain_of(trail.hold, fills[given.ranges + 2u * bar].reciprocal, 0u);
    if (bar == last_bar) & (trail.hold.position != FLAT) {
        book_trade(gain);
        trail.hold = Hold();
    }
    let is_held = trail.hold.position != FLAT;
    let open = select(Wide(), sized(gain), is_held);
    let level = growth_of(open);
    take_closes(open, level, level, u32(is_held));
    if (bar == last_bar) | (day_ends[given.days + bar] == booking.moment / BAR_MOMENTS + bar) {
        end_day(level);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn mark_singly(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_up_single(task_of(id.x));
    take_up_trail(trails[given.trails + account_place(id.x)]);
    equity = equities[account_place(id.x)];
    last_bar = select(NONE, booking.end - 1u, closes_window(id.x));
    follow(bars_of(0u), NONE);
    equity.unsure |= u32(is_unsure);
    equities[account_place(id.x)] = equity;
    trails[given.trails + account_place(id.x)] = trail;
    stamp(id.x, invocations());
}
