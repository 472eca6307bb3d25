// Compares a pair of rows and books its crossings, with no bitmask in memory. An invocation takes one chunk of a pair
// and of its mirror image. Neighbouring pairs cross at about the same bars, so they go through the strips in step.

struct Crossing {
    tasks: Tasks,
    booking: Booking,
    slice: Slice,
    rows: Rows,
    band: Band,
    // The fee, the size and the stops of all the combos. A pair's bitmasks are its combos' places.
    terms: Combo,
    // Where the comparison fails, and where it holds.
    positions: vec2<u32>,
    padding: vec2<u32>,
}

override MIRRORS: bool = false;

@group(0) @binding(0) var<uniform> given: Crossing;

var<private> positions: vec2<u32>;

fn position_at(holds: u32, bit: u32) -> u32 {
    return select(positions.x, positions.y, ((holds >> bit) & 1u) == 1u);
}

fn finished(progress: Progress) -> Summary {
    var summary = progress.summary;
    summary.stats.unsure |= u32(is_unsure);
    return summary;
}

fn book_chunk(chunk: u32, bars: vec2<u32>) {
    let followed = vec2(NONE, select(0u, NONE, MIRRORS & (pair.mirror != NONE)));
    var own = starting(FLAT);
    var mirrored = own;
    // Each word's last bit, in all its places. No strip is like the first value, so the first strip is looked at.
    var before = vec2(1u);
    for (var strip = bars.x / 32u; 32u * strip < bars.y; strip++) {
        let holds = certified_order(strip) & followed;
        if (holds.x != before.x) | (holds.y != before.y) {
            var turns = holds ^ ((holds << vec2(1u)) | (before >> vec2(31u)));
            before = bitcast<vec2<u32>>(bitcast<vec2<i32>>(holds) >> vec2(31u));
            let is_first = strip == bars.x / 32u;
            own.summary.first_position = select(own.summary.first_position, position_at(holds.x, bars.x % 32u), is_first);
            mirrored.summary.first_position = select(mirrored.summary.first_position, position_at(holds.y, bars.x % 32u), is_first);
            turns &= vec2(select(NONE, 0xfffffffeu << (bars.x % 32u), is_first) & (NONE >> (32u - min(bars.y - 32u * strip, 32u))));
            for (var changes = turns.x | turns.y; changes != 0u; changes &= changes - 1u) {
                let bit = firstTrailingBit(changes);
                let bar = 32u * strip + bit;
                let fill = fills[booking.fills + bar];
                if !MIRRORS | (((turns.x >> bit) & 1u) == 1u) {
                    own = with_change(own, position_at(holds.x, bit), bar, fill);
                }
                if MIRRORS & (((turns.y >> bit) & 1u) == 1u) {
                    mirrored = with_change(mirrored, position_at(holds.y, bit), bar, fill);
                }
            }
        }
    }
    summaries[summary_place(pair.bitmask, chunk)] = finished(own);
    if followed.y != 0u {
        summaries[summary_place(pair.mirror, chunk)] = finished(mirrored);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn book_pairs(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_pair(task_of(id.x));
    // Through a value of the invocation's own, so that no branch on the stops depends on `given` alone.
    let tables = select(given.terms.tables, vec3(NONE), pair.bitmask == NONE);
    take_up(Combo(vec2(NONE), given.terms.fee, tables, max(pair.first_bar, given.terms.first_bar), given.terms.stake, vec2(0u)));
    positions = given.positions;
    let bars = bars_of(part_of(id.x));
    if bars.x < bars.y {
        book_chunk(part_of(id.x), bars);
    }
    report_counts();
    stamp(id.x, invocations());
}
