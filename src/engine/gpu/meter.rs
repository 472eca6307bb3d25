//! An executor with no device, on which the host's share of the `gpu` engine's work can be timed on any machine.

use std::collections::VecDeque;

use super::command::{Command, Executor};
use crate::cancel::Cancel;
use crate::engine::contract::Effort;
use crate::error::Result;

/// It counts the bytes that would cross the link, and reads back zeros.
pub struct Meter<'a> {
    pub link_bytes: usize,
    cancel: &'a Cancel,
    /// The size of each part of each.
    reads: VecDeque<Vec<usize>>,
}

impl<'a> Meter<'a> {
    pub fn new(cancel: &'a Cancel) -> Self {
        Self { link_bytes: 0, cancel, reads: VecDeque::new() }
    }
}

impl Executor for Meter<'_> {
    fn replay(&mut self, commands: Vec<Command>) -> Result<()> {
        for command in commands {
            match command {
                Command::Run(dispatch) => {
                    self.link_bytes += dispatch.inputs.all().map(|upload| upload.take().len()).sum::<usize>()
                }
                Command::Read(parts) => self.reads.push_back(parts.iter().map(|part| part.1.len()).collect()),
                Command::Reserve(..) | Command::Clear(..) => {}
            }
        }
        self.cancel.check()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn has_arrived(&self) -> bool {
        !self.reads.is_empty()
    }

    fn receive(&mut self, reader: &mut dyn FnMut(&[&[u8]])) -> Result<()> {
        let sizes = self.reads.pop_front().unwrap_or_default();
        self.link_bytes += sizes.iter().sum::<usize>();
        let zeros = vec![0u64; sizes.iter().max().map_or(0, |most| most.div_ceil(8))];
        reader(&sizes.iter().map(|&size| &bytemuck::cast_slice(&zeros)[..size]).collect::<Vec<_>>());
        Ok(())
    }

    fn effort(&self) -> Effort {
        Effort::default()
    }
}
