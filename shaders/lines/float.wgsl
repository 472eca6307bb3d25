// Floating point with 63 bits, for numbers that are not negative. It never underflows, and needs no fp64.

// mantissa · 2^(exponent − BIAS), with the mantissa from 2⁶² up to 2⁶³. Zero is all zeros.
struct Float {
    mantissa: Wide,
    exponent: i32,
}

const BIAS = 0x20000000;

fn normalised(mantissa: Wide, exponent: i32) -> Float {
    let zeros = leading_zeros(mantissa);
    return Float(lowered(raised(mantissa, zeros % 64u), 1u), select(exponent + 1 - i32(zeros), 0, zeros == 64u));
}

// The size of an fp64 number, from its bits.
fn from_fp64(bits: Wide) -> Float {
    let exponent = i32(extractBits(high_half(bits), 20u, 11u));
    let mantissa = joined(low_half(bits), (high_half(bits) & 0xfffffu) | (u32(exponent != 0) << 20u));
    return normalised(mantissa, BIAS - 1075 + max(exponent, 1));
}

// In whole units of 2^(exponent − BIAS), which must be no finer than its own.
fn in_units(value: Float, exponent: i32) -> Wide {
    return lowered(value.mantissa, u32(clamp(exponent - value.exponent, 0, 63)));
}

// Too small by less than 2⁻⁶¹ of itself.
fn plus(a: Float, b: Float) -> Float {
    let exponent = max(a.exponent, b.exponent);
    return normalised(add(in_units(a, exponent), in_units(b, exponent)), exponent);
}

// Too small by less than 2⁻⁵⁷ of itself.
fn times(a: Float, b: Float) -> Float {
    return normalised(high_product(a.mantissa, b.mantissa), a.exponent + b.exponent + (64 - BIAS));
}

// Within 2⁻⁴¹ of itself: fp32's guess, and one step of Newton's method. It is only some number for zero.
fn inverse_root(value: Float) -> Float {
    // With an even exponent, the mantissa over 2⁶³ lies between a quarter and 1.
    let is_odd = u32(value.exponent + 1) & 1u;
    let mantissa = lowered(value.mantissa, is_odd);
    let guess = joined(0u, u32(1073741824.0 * inverseSqrt(max(f32(high_half(mantissa)) / 2147483648.0, 0.25))));
    let correction = subtract(joined(0u, 3u << 27u), high_product(mantissa, high_product(guess, guess)));
    return normalised(high_product(guess, correction), BIAS - 58 - (value.exponent + i32(is_odd) + 63 - BIAS) / 2);
}
