//! What a pass asks of a device. A list of commands needs none, and any executor can replay it.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::kernel::{Kernel, Options};
use super::scratch::Area;
use super::sizer::Cost;
use super::upload::Upload;
use crate::engine::contract::Effort;
use crate::error::Result;

pub enum Command {
    /// Its contents are lost if it has to grow.
    Reserve(Area, usize),
    Clear(Area, usize),
    Run(Dispatch),
    /// Has these bytes come back, as they are after the commands so far.
    Read(Vec<(Area, Range<usize>)>),
}

/// A kernel over some tasks. An executor may split them between several real dispatches.
pub struct Dispatch {
    pub kernel: &'static Kernel,
    pub options: Options,
    /// The executor fills in the `Tasks` that they start with.
    pub parameters: Vec<u8>,
    pub inputs: Inputs,
    pub tasks: Range<u32>,
    /// The invocations that each task takes.
    pub width: usize,
    /// Of each task.
    pub cost: Cost,
    /// Where it lists uncertain bars: the parameters of the kernel that refines them, and its lanes for each entry.
    pub refining: Option<(Vec<u8>, u32)>,
}

/// The buffers that a dispatch only reads.
#[derive(Clone)]
pub struct Inputs {
    pub table: Arc<Upload>,
    pub segment: Arc<Upload>,
    pub lookup: Option<Arc<Upload>>,
}

impl Inputs {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Upload>> {
        [&self.table, &self.segment].into_iter().chain(&self.lookup)
    }
}

impl Dispatch {
    pub fn new(
        (kernel, options): (&'static Kernel, Options),
        parameters: impl Pod,
        inputs: &Inputs,
        (tasks, width): (Range<u32>, usize),
        cost: Cost,
    ) -> Self {
        let (parameters, inputs) = (bytemuck::bytes_of(&parameters).to_vec(), inputs.clone());
        Self { kernel, options, parameters, inputs, tasks, width, cost, refining: None }
    }
}

impl From<Dispatch> for Command {
    fn from(dispatch: Dispatch) -> Self {
        Self::Run(dispatch)
    }
}

/// Replays commands in order. It need not have finished one before it takes the next.
pub trait Executor {
    fn replay(&mut self, commands: Vec<Command>) -> Result<()>;

    /// Starts on the commands so far.
    fn flush(&mut self) -> Result<()>;

    /// Whether [`Self::receive`] would not wait.
    fn has_arrived(&self) -> bool;

    /// Hands `reader` the parts of the earliest read that has not been received. It must have been flushed.
    fn receive(&mut self, reader: &mut dyn FnMut(&[&[u8]])) -> Result<()>;

    /// What it has counted so far.
    fn effort(&self) -> Effort;
}
