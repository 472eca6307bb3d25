//! The flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::report::OutputFolder;
use crate::{Backend, Formulation, Lab, Result};

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceFlags {
    /// A number from `roofline devices`, or part of a name. backtest takes several, as in 0,1 [default: a hardware GPU if there is one]
    #[arg(long, value_name = "ADAPTER")]
    adapter: Option<String>,
    /// The graphics API to look in [default: all]
    #[arg(long, ignore_case = true)]
    backend: Option<Backend>,
}

impl DeviceFlags {
    pub fn lab(&self) -> Lab {
        let lab = Lab::choosing(self.adapter.as_deref(), self.backend);
        // The program ends without closing its devices, or waiting for one that is still opening.
        std::mem::forget(lab.clone());
        lab
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
    /// The folder for the JSON and the charts [default: plots/latest; for precision --positions, none]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl OutputFlags {
    pub fn folder(&self) -> Result<&Path> {
        writable(self.out.as_deref().unwrap_or(Path::new("plots/latest")))
    }
}

/// So that a bad folder is known before any long work.
pub fn writable(folder: &Path) -> Result<&Path> {
    OutputFolder::new(folder).map(|_| folder)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number, zero or more")
}

pub fn fp32_mode() -> impl TypedValueParser<Value = Formulation> {
    PossibleValuesParser::new(Formulation::FP32_MODES.iter().filter_map(ValueEnum::to_possible_value))
        .try_map(|name| Formulation::from_str(&name, false))
}

pub trait Builder: Sized {
    /// Applies a flag, if it was given.
    fn maybe<T>(self, value: Option<T>, set: impl Fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, set)
    }
}

impl<T> Builder for T {}
