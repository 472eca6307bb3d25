//! A call's keywords, and the job that they fill in.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use roofline::{Grid, GridBuilder, Job, Lab, ReadOptions, Tolerance};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::data::Data;
use crate::errors::{KeywordError, UsageError};
use crate::functions::Strategy;
use crate::waiting::{self, Runner, wait};

/// One that is absent or `None` keeps its default.
#[derive(FromPyObject)]
pub struct Keywords<'py>(Bound<'py, PyDict>);

pub trait Builder: Sized {
    /// Applies a keyword, if it was given.
    fn maybe<T>(self, value: Option<T>, set: impl Fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, set)
    }
}

impl<T> Builder for T {}

pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> PyResult<T> {
    T::deserialize(text.into_deserializer())
        .map_err(|error: value::Error| UsageError::new_err(format!("{name}: {error}")))
}

impl<'py> Keywords<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else { return Ok(None) };
        let refusal = |error: PyErr| {
            KeywordError::new_err(format!("{name} cannot be {value:?}: {}", error.value(value.py())))
        };
        value.extract::<T>().map(Some).map_err(|error| refusal(error.into()))
    }

    pub fn text(&self, name: &str) -> PyResult<Option<String>> {
        self.get(name)
    }

    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> PyResult<Option<T>> {
        self.text(name)?.map(|text| parse(name, &text)).transpose()
    }

    pub fn seconds(&self) -> PyResult<Option<Duration>> {
        let duration = self.get("seconds")?.map(Duration::try_from_secs_f64).transpose();
        duration.map_err(|_| UsageError::new_err("seconds must be a number, zero or more"))
    }

    pub fn tolerance(&self) -> PyResult<Tolerance> {
        Ok(Tolerance {
            moved_bp: self.get("max_moved_bp")?,
            count_shift: self.get("max_count_shift")?,
            pnl_bp: self.get("max_pnl_bp")?,
        })
    }

    pub fn lab(&self) -> PyResult<Lab> {
        Ok(waiting::lab(self.text("adapter")?, self.choice("backend")?))
    }

    /// `defaults` may fill in what the keywords leave open.
    pub fn job<Options: Default>(
        &self,
        runner: &Bound<Runner>,
        data: &Data,
        defaults: fn(GridBuilder) -> GridBuilder,
    ) -> PyResult<Job<Options>> {
        let grid = Grid::builder()
            .families(&data.families)
            .levels(data.levels.clone())
            .maybe(data.kind, GridBuilder::signals)
            .maybe(data.strategy.clone(), |grid, strategy| {
                grid.signal_function(Arc::new(Strategy { strategy, go_on: Arc::new(runner.get().stopper()) }))
            })
            .maybe(self.text("long_when")?.as_deref(), GridBuilder::long_when)
            .maybe(self.text("short_when")?.as_deref(), GridBuilder::short_when)
            .maybe(self.text("where")?.as_deref(), GridBuilder::keep_where)
            .maybe(self.text("timeframes")?.as_deref(), GridBuilder::timeframes)
            .maybe(self.text("lengths")?.as_deref(), GridBuilder::lengths)
            .maybe(self.text("from_")?.as_deref(), GridBuilder::from)
            .maybe(self.text("to")?.as_deref(), GridBuilder::to)
            .maybe(self.text("fee")?.as_deref(), GridBuilder::fees)
            .maybe(self.text("size")?.as_deref(), GridBuilder::sizes)
            .maybe(self.text("delay")?.as_deref(), GridBuilder::delays)
            .maybe(self.text("stop_loss")?.as_deref(), GridBuilder::stop_loss)
            .maybe(self.text("take_profit")?.as_deref(), GridBuilder::take_profit)
            .maybe(self.text("trailing_stop")?.as_deref(), GridBuilder::trailing_stop)
            .maybe(self.text("max_hold")?.as_deref(), GridBuilder::max_hold)
            .maybe(self.choice("after_stop")?, GridBuilder::after_stop)
            .maybe(self.choice("side")?, GridBuilder::side)
            .maybe(self.choice("fill")?, GridBuilder::fill)
            .maybe(self.choice("stops")?, GridBuilder::stops);
        let grid = wait(runner, move || defaults(grid).build())?;
        let mut options = ReadOptions::default();
        options.column_names = self.text("columns")?;
        options.sheet = self.text("sheet")?;
        options.join = self.get("join")?.unwrap_or(false);
        options.symbol = self.text("symbol")?;
        options.symbol_column = self.text("symbol_column")?;
        options.time_column = self.text("time_column")?;
        options.price_column = self.text("price_column")?;
        options.time_format = self.text("time_format")?;
        options.resample = self.text("resample")?;
        options.encoding = self.text("encoding")?;
        options.zone = self.text("zone")?;
        options.day_start = self.text("day_start")?;
        options.interval = self.text("interval")?;
        let data = roofline::Data::new(data.inputs.clone(), options)
            .lines(data.lines.clone())
            .maybe(data.signals.clone(), roofline::Data::signals)
            .maybe(self.get("bars")?, roofline::Data::bars)
            .maybe(self.get("seed")?, roofline::Data::seed);
        Ok(Job::new(data, &grid)
            .lab(&self.lab()?)
            .cancel_with(&runner.get().cancel)
            .on_progress(runner.get().progress()))
    }
}
