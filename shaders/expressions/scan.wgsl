// The steps whose values follow from each other. Each block is scanned from nothing, then the blocks' last values are
// joined in order, and then every other value takes in the block before its own.

const BLOCK = 32u;
const HOLD = 0u;

// A scan's state: its value within the last block, at the end of the last whole block, and that as the run began.
const WITHIN = 0u;
const BEFORE = 1u;
const ENTERING = 2u;

fn last_seeded() -> u32 {
    return operation.start + operation.length - 1u;
}

fn with_earlier(within: Wide, before: Wide, place: u32) -> Wide {
    let power = constants[operation.table + min(max(place, last_seeded()) - last_seeded(), place % BLOCK + 1u)];
    return select(sum_of(within, product_of(power, before)), select(within, before, is_gap(within)), operation.kind == HOLD);
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_blocks(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let start = BLOCK * (given.first / BLOCK + take_up_step(id.x));
    let holds = operation.kind == HOLD;
    var within = select(select(Wide(), gap(), holds), values[operation.state + WITHIN], start < given.first);
    for (var place = max(start, given.first); place < min(start + BLOCK, given.first + given.count); place++) {
        let value = a_at(place);
        let is_seeded = place <= last_seeded();
        let kept = product_of(select(operation.of_a, joined(0u, ONE_HIGH), is_seeded), within);
        let moved = sum_of(kept, product_of(select(operation.of_b, operation.of_seed, is_seeded), value));
        within = select(select(moved, value, holds), within, select(place < operation.start, is_gap(value), holds));
        values[cell(operation.own, place)] = within;
    }
    stamp(id.x, invocations());
}

@compute @workgroup_size(GROUP_SIZE)
fn join_blocks(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    // Through a value of the invocation's own, so that the loop does not depend on `given` alone.
    let first = given.first + take_up_step(id.x) + operation.padding;
    let end = first + given.count;
    var before = values[operation.state + BEFORE];
    values[operation.state + ENTERING] = before;
    values[operation.state + WITHIN] = values[cell(operation.own, end - 1u)];
    for (var place = first | (BLOCK - 1u); place < end; place += BLOCK) {
        before = with_earlier(values[cell(operation.own, place)], before, place);
        values[cell(operation.own, place)] = before;
    }
    values[operation.state + BEFORE] = before;
    stamp(id.x, invocations());
}

@compute @workgroup_size(GROUP_SIZE)
fn finish_blocks(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= invocations() {
        return;
    }
    let place = given.first + take_up_step(id.x);
    let start = place & ~(BLOCK - 1u);
    if place % BLOCK != BLOCK - 1u {
        let before = values[select(cell(operation.own, start - 1u), operation.state + ENTERING, start <= given.first)];
        values[cell(operation.own, place)] = with_earlier(values[cell(operation.own, place)], before, place);
    }
    stamp(id.x, invocations());
}
