//! Whoever runs a command: the program itself, or one that embeds it.

use std::sync::{Mutex, PoisonError};

use crate::api::Lab;
use crate::cancel::Cancel;
use crate::engine::gpu::AdapterChoice;
use crate::market::read::{GivenLine, Input};
use crate::search::Crew;

/// Is told what a command has to say while it runs.
pub trait Listener: Sync {
    /// Such as what was read, or which engine was chosen.
    fn note(&self, text: &str);
    /// Something that may make the results mislead.
    fn warn(&self, text: &str);
    /// What is being done, and the share of the whole that is finished.
    fn progress(&self, doing: &str, share: f64);
}

/// What no flag can carry.
#[derive(Clone, Default)]
pub struct Given {
    /// In place of the files that the flags name.
    pub inputs: Vec<Input>,
    /// For the synthetic series.
    pub lines: Vec<GivenLine>,
    /// The lines that are families, each with a label for every member.
    pub families: Vec<(String, Vec<f64>)>,
}

/// Keeps each device that was asked for open.
#[derive(Default)]
pub struct Labs(Mutex<Vec<(AdapterChoice, Lab)>>);

impl Labs {
    pub(super) fn on(&self, choice: AdapterChoice) -> Lab {
        let mut labs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = labs.iter().position(|known| known.0 == choice).unwrap_or_else(|| {
            labs.push((choice.clone(), Lab::choosing(choice)));
            labs.len() - 1
        });
        labs[place].1.clone()
    }
}

/// All that a command needs besides its flags.
pub struct Caller<'a> {
    /// Hears its notes and its progress.
    pub listener: &'a dyn Listener,
    /// Its devices.
    pub labs: &'a Labs,
    /// Stops it.
    pub cancel: Cancel,
    /// Its data, where that is not in files.
    pub given: Given,
    /// Other machines, for a search's symbols and shuffles.
    pub crew: Option<&'a dyn Crew>,
}
