//! What `cpu-collapsed`, `cpu-fp32` and `cpu-sliding` share: all but the way in which a convolution's values are found.

use std::sync::Arc;

use super::cells::{BLOCK_COMPARISONS, Cells};
use super::method::{Collapsed, Method};
use super::shared::SharedRows;
use crate::engine::contract::{Effort, Engine, Sink};
use crate::engine::fp64::{Frame, Referee};
use crate::error::Result;
use crate::plan::{Entry, Form, Grouping, Precedents, Workload};

pub struct Vectorised<'a, M> {
    workload: &'a Workload<'a>,
    frames: Arc<[Frame<'a>]>,
    method: Arc<M>,
    cells: Cells,
    shared: SharedRows,
    precedents: Option<Arc<Precedents>>,
}

impl<'a, M: Method> Vectorised<'a, M> {
    pub fn new(workload: &'a Workload, method: M) -> Self {
        Self::on_frames(workload, Frame::all(workload).into(), method)
    }

    pub fn on_frames(workload: &'a Workload, frames: Arc<[Frame<'a>]>, method: M) -> Self {
        Self::sharing(workload, frames, Arc::new(method))
    }

    fn sharing(workload: &'a Workload, frames: Arc<[Frame<'a>]>, method: Arc<M>) -> Self {
        let (cells, shared) = (
            Cells::new(method.stretch_bars(false)),
            SharedRows::new(method.stretch_bars(true), workload.bars()),
        );
        Self { workload, frames, method, cells, shared, precedents: None }
    }
}

impl<M: Method> Engine for Vectorised<'_, M> {
    fn stretch_bars(&self) -> usize {
        self.method.stretch_bars(true)
    }

    fn twin(&self) -> Option<Box<dyn Engine + '_>> {
        let twin = Self::sharing(self.workload, Arc::clone(&self.frames), Arc::clone(&self.method));
        Some(Box::new(Self { precedents: self.precedents.clone(), ..twin }))
    }

    fn take_precedents(&mut self, precedents: &Arc<Precedents>) {
        self.precedents = Some(Arc::clone(precedents));
    }

    fn precedents(&self) -> Option<&Precedents> {
        self.precedents.as_deref()
    }

    fn planes(&mut self, entries: &[Entry], sink: Sink) -> Result<Effort> {
        let (mut effort, bars) = (Effort::default(), self.workload.computed_bars());
        let grouping = Grouping::new(self.workload, BLOCK_COMPARISONS, self.shared.most_rows);
        let kept = self.precedents().and_then(|precedents| precedents.groups(grouping, entries));
        for group in kept.unwrap_or_else(|| grouping.groups(entries).collect()) {
            let referee = Referee::new(self.workload, &self.frames, entries, group);
            effort.rechecked += match &referee.group.form {
                Form::Rows { rows, pairs, .. } if self.method.is_narrow() && pairs.len() > rows.len() => {
                    self.shared.run(&Collapsed, &referee, bars.clone(), sink)?
                }
                Form::Rows { .. } => self.shared.run(&*self.method, &referee, bars.clone(), sink)?,
                Form::Collapsed(..) => self.cells.run(
                    referee.group.members.clone(),
                    bars.clone(),
                    sink,
                    |member, stretch, words| self.method.words(&referee, member, stretch, words),
                )?,
            };
        }
        Ok(effort)
    }
}
