//! A kernel's machine code, and the loops and branches in it.

use std::collections::HashMap;
use std::ops::Range;

/// Consecutive instructions, by their places in the listing.
pub type Span = Range<usize>;

pub struct Listing<'a> {
    instructions: Vec<&'a str>,
    /// Each branch's place, and that of its target.
    branches: Vec<(usize, usize)>,
}

pub fn is_within(inner: &Span, outer: &Span) -> bool {
    inner != outer && outer.start <= inner.start && inner.end <= outer.end
}

impl<'a> Listing<'a> {
    /// A line is a label, or an instruction with its encoding after a semicolon. The rest is constant data.
    pub fn parse(assembly: &'a str) -> Self {
        let mut instructions = Vec::new();
        let mut labels = HashMap::new();
        for line in assembly.lines() {
            if let Some((instruction, _)) = line.split_once(';') {
                instructions.push(instruction.trim());
            } else if let Some(label) = line.strip_suffix(':') {
                labels.insert(label, instructions.len());
            }
        }
        let target = |instruction: &str| labels.get(instruction.split(' ').nth(1)?).copied();
        let branches = instructions.iter().enumerate().filter_map(|(at, text)| Some((at, target(text)?)));
        Self { branches: branches.collect(), instructions }
    }

    pub fn whole(&self) -> Span {
        0..self.instructions.len()
    }

    pub fn sum(&self, span: &Span, weight: impl Fn(&str) -> usize) -> usize {
        self.instructions[span.clone()].iter().map(|instruction| weight(instruction)).sum()
    }

    pub fn count(&self, span: &Span, prefixes: &[&str]) -> usize {
        self.sum(span, |instruction| prefixes.iter().any(|prefix| instruction.starts_with(prefix)).into())
    }

    /// Each runs from a label to the last branch back to it.
    pub fn loops(&self) -> Vec<Span> {
        let backward = self.branches.iter().filter(|(from, to)| to <= from);
        let is_last = |from, to| !self.branches.iter().any(|&(later, same)| same == to && later > from);
        backward.filter(|&&(from, to)| is_last(from, to)).map(|&(from, to)| to..from + 1).collect()
    }

    pub fn innermost_loops(&self) -> Vec<Span> {
        let loops = self.loops();
        loops.iter().filter(|outer| !loops.iter().any(|inner| is_within(inner, outer))).cloned().collect()
    }

    /// What each forward branch jumps over.
    pub fn skips(&self) -> impl Iterator<Item = Span> {
        self.branches.iter().filter(|(from, to)| to > from).map(|&(from, to)| from + 1..to)
    }
}
