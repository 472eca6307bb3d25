// A combo has an account for the whole series, and then one for each fold's window. A task's parts take those that are open.

struct Windows {
    // From each of a combo's accounts to its next.
    stride: u32,
    // The fold of the first window that is open, and whether that window ends with these bars.
    first: u32,
    closes_first: u32,
    padding: u32,
}

fn account_place(invocation: u32) -> u32 {
    let part = part_of(invocation);
    return task_of(invocation) + given.windows.stride * select(given.windows.first + part, 0u, part == 0u);
}

fn closes_window(invocation: u32) -> bool {
    return (part_of(invocation) == 1u) & (given.windows.closes_first != 0u);
}
