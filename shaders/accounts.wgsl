// Each combo's accounts, to which the sums of its chunks are added in order.

@group(0) @binding(34) var<storage, read_write> accounts: array<Account>;

// `later` is in a chunk's finer unit.
fn appended(before: Stats, later: Stats) -> Stats {
    let bits = given.coarsening;
    let trough = add(before.growth, shifted(later.trough, bits));
    let dropped = joined((low_half(later.large_squares) << 1u) << (31u - 2u * bits), 0u);
    return Stats(
        before.trades + later.trades,
        before.wins + later.wins,
        before.unsure | later.unsure,
        min(before.worst, later.worst),
        add(before.pnl, shifted(later.pnl, bits)),
        add(before.growth, shifted(later.growth, bits)),
        greater(before.peak, add(before.growth, shifted(later.peak, bits))),
        lesser(before.trough, trough),
        greater(greater(before.drawdown, shifted(later.drawdown, bits)), subtract(before.peak, trough)),
        add(before.won, shifted(later.won, bits)),
        add(before.lost, shifted(later.lost, bits)),
        add(before.large_squares, shifted(later.large_squares, 2u * bits)),
        add(before.small_squares, add(shifted(later.small_squares, 2u * bits), dropped)),
    );
}
