// A multiple of values that the host gives in fp64, such as a user's own column.

alias Task = ColumnTask;

struct ColumnTask {
    row: Row,
    // The multiple in fp64, and the bits after the point in a wide value.
    multiple: Wide,
    unit_bits: i32,
    // Among the slice's columns.
    column: u32,
}

// No row that a column is compared with reaches this high half, so a value beyond may as well be there.
const FURTHEST = 0x38000000u;

@group(0) @binding(0) var<uniform> given: Lines;
@group(0) @binding(28) var<storage, read> columns: array<Wide>;

fn start(place: u32) {}

fn value_at(bit: u32) -> Wide {
    let bits = columns[task.column * given.stride + 32u * strip + bit];
    let value = from_fp64(bits);
    let multiple = from_fp64(task.multiple);
    // One bit more than `times` keeps, since this must be right to a few units.
    let product = Float(high_product(raised(value.mantissa, 1u), multiple.mantissa), value.exponent + multiple.exponent + (63 - BIAS));
    let size = in_units(product, BIAS - task.unit_bits);
    let kept = select(joined(low_half(size) | 1u, high_half(size)), joined(0u, FURTHEST), high_half(size) >= FURTHEST || product.exponent > BIAS - task.unit_bits);
    return select(negated_if(kept, is_negative(bits) != is_negative(task.multiple)), Wide(), is_zero(product.mantissa));
}
