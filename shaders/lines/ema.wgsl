// The ema in 62-bit fixed point. Its error bound also covers the fp64 recurrence that defines it.

alias Task = EmaTask;

struct EmaTask {
    row: Row,
    // Times 2⁶⁴: how far it moves towards each close, and each close's share of the mean that it starts as.
    share: Wide,
    seed_share: Wide,
}

// A strip takes a level to `level + decay · that / 2⁶²`. A state has only a level and its error.
struct Step {
    level: Wide,
    decay: Wide,
    error: f32,
    // The final close before it, roughly, and the sum of its candles' moves.
    before: f32,
    travel: f32,
    // Its candles that start the mean, and the others.
    seeds: f32,
    @size(32) turns: f32,
}

// One rounding of fp64.
const ROUNDING = 1.111e-16;
const HIGHEST = 4611686018427387904.0;

var<private> level: Wide;
var<private> level_error: f32;

fn moved(old: Wide, price: Wide, is_seed: bool) -> Wide {
    return add(old, share_of(subtract(price, select(old, Wide(), is_seed)), select(task.share, task.seed_share, is_seed)));
}

fn step_of() -> Step {
    var previous = prices[given.slice.finals + note.first_candle - 1u];
    var step = Step(Wide(), joined(0u, 1u << 30u), 0.0, rough_size(previous), 0.0, 0.0, 0.0);
    var candle = first_candle();
    for (var rest = note.candle_ends; rest != 0u; rest &= rest - 1u) {
        let price = close_at(32u * strip + firstTrailingBit(rest));
        let is_seed = candle < task.row.length;
        step.level = moved(step.level, price, is_seed);
        step.decay = moved(step.decay, Wide(), is_seed);
        step.travel += select(rough_size(subtract(price, previous)), 0.0, candle == 0u);
        step.seeds += f32(is_seed);
        previous = price;
        candle++;
    }
    step.turns = f32(countOneBits(note.candle_ends)) - step.seeds;
    return step;
}

// With the error that any of the strip's candles may have.
fn entering(state: Step, step: Step) -> Step {
    var entered = state;
    entered.error += added_error(state, step, 2.0);
    return entered;
}

fn added_error(state: Step, step: Step, more_turns: f32) -> f32 {
    // No offset from the close, and no move, is larger. The last term is what `before` leaves out.
    let reach = select(abs(rough_size(state.level) - step.before) + step.travel + 1e-6 * HIGHEST, HIGHEST, step.seeds > 0.0);
    let seeding = select(0.0, f32(task.row.length + 16u) * step.travel, step.seeds > 0.0);
    return 28.0 + 18.0 * (step.seeds + step.turns + more_turns) + ROUNDING * (3.0 * (step.turns + more_turns) * reach + seeding);
}

fn after(state: Step, step: Step) -> Step {
    var next = state;
    if step.seeds + step.turns > 0.0 {
        next.level = add(step.level, raised(signed_high_product(state.level, step.decay), 2u));
        next.error = state.error * rough_size(step.decay) * (1.000001 / HIGHEST) + added_error(state, step, 0.0);
    }
    return next;
}

fn start(place: u32) {
    level = steps[step_place(place, strip)].level;
    level_error = steps[step_place(place, strip)].error;
}

fn value_at(bit: u32) -> Wide {
    let close = close_at(32u * strip + bit);
    let next = moved(level, close, given.slice.first_candle + candle_at(note, bit) < task.row.length);
    line_error = 0.5 * level_error + 1.0 + 3.0 * ROUNDING * rough_size(subtract(close, level));
    level = select(level, next, ends_candle(note, bit));
    return scaled(shifted(next, 1u), task.row.factor);
}
