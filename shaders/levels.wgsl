// Whether a price meets a stop. Prices are times the position's side, so that higher is better.

// 2³² · 10⁻¹¹ in 32 bits after the point: a price within this share of a level meets it.
const TOUCH = 184467441u;

var<private> is_unsure: bool;

// A stop's distance as a share of its anchor, from two fp64 factors of its percentage. One that is not set is past
// every price.
fn stop_share(multiple: Wide, value: Wide) -> Float {
    let percent = times(from_fp64(multiple), from_fp64(value));
    // 2⁶⁹ / 100.
    let share = times(percent, Float(joined(0xb851eb85u, 0x51eb851eu), BIAS - 69));
    let is_unset = any((vec2(high_half(multiple), high_half(value)) & vec2(0x7ff00000u)) == vec2(0x7ff00000u));
    let exponent = select(share.exponent, 0, is_negative(multiple ^ value));
    return Float(select(share.mantissa, joined(0u, 1u << 30u), is_unset), select(exponent, BIAS, is_unset));
}

fn distance_from(anchor: Wide, share: Float) -> Wide {
    let found = times(normalised(magnitude(anchor), BIAS), share);
    return select(in_units(found, BIAS), joined(0u, 1u << 30u), found.exponent >= BIAS);
}

// Whether a price that has moved this far from its anchor, towards a level if negative, meets it.
fn meets(moved: Wide, anchor: Wide, distance: Wide) -> bool {
    let size = high_half(magnitude(anchor));
    let margin = subtract(add(moved, distance), joined(rough_high(size, TOUCH), 0u));
    // The host rounds in fp64, and may decide a nearer one the other way.
    let tolerance = ((size + high_half(distance)) >> 17u) + 32u;
    is_unsure |= is_below(add(margin, joined(tolerance, 0u)), joined(2u * tolerance, 0u));
    return is_negative(margin);
}
