//! The `roofline` program.

fn main() {}
