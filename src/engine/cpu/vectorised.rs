//! What `cpu-collapsed`, `cpu-fp32` and `cpu-sliding` share: all but the way in which a convolution's values are found.

use std::ops::Range;
use std::sync::Arc;

use super::cells::{BLOCK_COMPARISONS, Cells};
use super::method::{Collapsed, Method};
use super::programs;
use super::shared::SharedRows;
use crate::engine::contract::{Effort, Engine, Sink};
use crate::engine::fp64::{Frame, Refiner};
use crate::error::Result;
use crate::plan::{Entry, Form, Grouping, PlanCache, Workload};

pub struct Vectorised<'a, M> {
    workload: &'a Workload<'a>,
    frames: Arc<[Frame<'a>]>,
    method: Arc<M>,
    cells: Cells,
    shared: SharedRows,
    plan_cache: Option<Arc<PlanCache>>,
}

impl<'a, M: Method> Vectorised<'a, M> {
    pub fn new(workload: &'a Workload, method: M) -> Self {
        Self::on_frames(workload, Frame::all(workload).into(), method)
    }

    pub fn on_frames(workload: &'a Workload, frames: Arc<[Frame<'a>]>, method: M) -> Self {
        Self::sharing(workload, frames, Arc::new(method))
    }

    fn sharing(workload: &'a Workload, frames: Arc<[Frame<'a>]>, method: Arc<M>) -> Self {
        let (cells, shared) =
            (Cells::new(method.chunk_bars(false)), SharedRows::new(method.chunk_bars(true), workload.bars()));
        Self { workload, frames, method, cells, shared, plan_cache: None }
    }
}

impl<M: Method> Engine for Vectorised<'_, M> {
    fn chunk_bars(&self) -> usize {
        self.method.chunk_bars(true)
    }

    fn twin(&self) -> Option<Box<dyn Engine + '_>> {
        let twin = Self::sharing(self.workload, Arc::clone(&self.frames), Arc::clone(&self.method));
        Some(Box::new(Self { plan_cache: self.plan_cache.clone(), ..twin }))
    }

    fn use_plan_cache(&mut self, plan_cache: &Arc<PlanCache>) {
        self.plan_cache = Some(Arc::clone(plan_cache));
    }

    fn plan_cache(&self) -> Option<&PlanCache> {
        self.plan_cache.as_deref()
    }

    fn bitmasks(&mut self, entries: &[Entry], bars: Range<usize>, sink: Sink) -> Result<Effort> {
        let mut effort = Effort::default();
        let grouping = Grouping::new(self.workload, BLOCK_COMPARISONS, self.shared.most_rows);
        let kept = self.plan_cache().and_then(|plan_cache| plan_cache.groups(grouping, entries));
        for group in kept.unwrap_or_else(|| grouping.groups(entries).collect()) {
            if let Form::Programs(_) = group.form {
                programs::run(self.workload, entries, group.members, bars.clone(), sink)?;
                continue;
            }
            let refiner = Refiner::new(self.workload, &self.frames, entries, group, bars.end);
            effort.rechecked += match &refiner.group.form {
                Form::Rows { rows, pairs, .. } if self.method.is_narrow() && pairs.len() > rows.len() => {
                    self.shared.run(&Collapsed, &refiner, bars.clone(), sink)?
                }
                Form::Rows { .. } => self.shared.run(&*self.method, &refiner, bars.clone(), sink)?,
                _ => self.cells.run(
                    refiner.group.members.clone(),
                    bars.clone(),
                    sink,
                    |member, chunk, words| self.method.words(&refiner, member, chunk, words),
                )?,
            };
        }
        Ok(effort)
    }
}
