// A combo's wanted positions, from its two bitmasks.

struct Signals {
    // What the two bitmasks are XORed with, and whether long and short may be held.
    masks: vec2<u32>,
    allowed: vec2<u32>,
    bitmasks: u32,
    strips: u32,
    padding: vec2<u32>,
}

@group(0) @binding(31) var<storage, read> signals: array<u32>;

var<private> masks: vec2<u32>;
var<private> allowed: vec2<u32>;
var<private> starts: vec2<u32>;

fn take_up_signal(own: Combo) {
    take_up(own);
    masks = given.signals.masks;
    allowed = given.signals.allowed;
    starts = given.signals.bitmasks + combo.bitmasks * given.signals.strips;
}

// The bars that are long, and those that are short.
fn wanted(strip: u32) -> vec2<u32> {
    let holds = vec2(signals[starts.x + strip], signals[starts.y + strip]) ^ masks;
    return holds & ~holds.yx & allowed;
}

fn position_at(sides: vec2<u32>, bit: u32) -> u32 {
    return ((sides.x >> bit) & 1u) | (((sides.y >> bit) & 1u) << 1u);
}
