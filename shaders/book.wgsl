// Books combos from their bitmasks. An invocation takes one chunk of one combo.

struct Following {
    tasks: Tasks,
    booking: Booking,
    signals: Signals,
}

@group(0) @binding(0) var<uniform> given: Following;

fn summarise(bars: vec2<u32>) -> Summary {
    var strip = bars.x / 32u;
    let last_strip = (bars.y - 1u) / 32u;
    var sides = wanted(strip);
    var turns = sides ^ (sides << vec2(1u));
    var changes = (turns.x | turns.y) & (0xfffffffeu << (bars.x % 32u));
    var progress = starting(position_at(sides, bars.x % 32u));
    // One turn for each change, so that neighbouring combos stay in step through the arithmetic.
    loop {
        // An `if` around a `loop` would be cheaper to pass, but SwiftShader then drops trades.
        while (changes == 0u) & (strip < last_strip) {
            strip++;
            let before = sides >> vec2(31u);
            sides = wanted(strip);
            turns = sides ^ ((sides << vec2(1u)) | before);
            changes = turns.x | turns.y;
        }
        // With no change left, this is past every end.
        let bar = (32u * strip) | firstTrailingBit(changes);
        if bar >= bars.y {
            break;
        }
        changes &= changes - 1u;
        progress = with_change(progress, position_at(sides, bar % 32u), bar, fills[booking.fills + bar]);
    }
    return progress.summary;
}

@compute @workgroup_size(GROUP_SIZE)
fn book(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    take_up_signal(combos[task_of(id.x)]);
    let bars = bars_of(part_of(id.x));
    if bars.x < bars.y {
        summaries[summary_place(task_of(id.x), part_of(id.x))] = summarise(bars);
    }
    stamp(id.x, invocations());
}
