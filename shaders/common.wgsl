// What every backtest kernel shares. src/engine/gpu/kernel.rs lists the files that make each one, and
// src/engine/gpu/layout.rs has each struct's twin. Places count the elements of the array that they are in.
//
// A kernel's parameters are the uniform `given`. A binding's number tells its buffer: the pass's table from 10,
// the series from 20, the lookup table from 28, and the scratch from 30.
//
// Never branch on `given` alone: Mesa's software driver would compile the kernel anew for every dispatch.

// A dispatch's share of the tasks, each of which takes `width` invocations. All parameters start with it.
struct Tasks {
    first: u32,
    count: u32,
    width: u32,
    // Where its list of uncertain bars is described in `control`.
    list: u32,
}

const NONE = 0xffffffffu;
const GROUP_SIZE = 64u;
// As `Moment::PER_BAR`, and in place of a moment that is too near an edge for the device to tell.
const BAR_MOMENTS = 8u;
const UNSURE_EXIT = 0xfffffffeu;

override CERTIFIED: bool = false;

// Three counts, then four numbers for each list (the size of its dispatch, and its length), then the entries.
@group(0) @binding(32) var<storage, read_write> control: array<atomic<u32>>;
const STAMPS = 0u;
const SCANNED_STRIPS = 1u;
const REFINED_BARS = 2u;
const ENTRIES = 272u;

fn count_up(counter: u32, amount: u32) {
    if amount != 0u {
        atomicAdd(&control[counter], amount);
    }
}

// A submission that a watchdog killed can look finished, so the host counts these.
fn stamp(index: u32, count: u32) {
    if index % GROUP_SIZE == GROUP_SIZE - 1u || index == count - 1u {
        atomicAdd(&control[STAMPS], 1u);
    }
}

// In a dispatch of one dimension, neighbouring invocations take the same part of neighbouring tasks.
fn invocations() -> u32 {
    return given.tasks.count * given.tasks.width;
}

fn task_of(invocation: u32) -> u32 {
    return given.tasks.first + invocation % given.tasks.count;
}

fn part_of(invocation: u32) -> u32 {
    return invocation / given.tasks.count;
}
