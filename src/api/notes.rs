//! What a job says while it runs.

use std::sync::Arc;

use crate::engine::gpu::{AdapterLabel, nvidia_remedy};

/// Something that a job said while it ran, such as what was read or which engine was chosen.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// One sentence or a few.
    pub text: String,
    /// Whether it may make the results mislead.
    pub is_warning: bool,
}

pub type OnNote = Arc<dyn Fn(&Note) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Notes {
    pub kept: Vec<Note>,
    pub listener: Option<OnNote>,
}

impl Notes {
    fn add(&mut self, note: Note) {
        self.listener.iter().for_each(|listener| listener(&note));
        self.kept.push(note);
    }

    pub fn note(&mut self, text: &str) {
        self.add(Note { text: text.into(), is_warning: false });
    }

    /// A software adapter may stand in for a card that lacks Vulkan.
    pub fn warn_of_software(&mut self, adapter: &AdapterLabel) {
        adapter
            .software
            .then(|| nvidia_remedy(std::slice::from_ref(adapter)))
            .flatten()
            .into_iter()
            .for_each(|remedy| self.warn(&remedy));
    }

    pub fn warn(&mut self, text: &str) {
        self.add(Note { text: text.into(), is_warning: true });
    }
}
