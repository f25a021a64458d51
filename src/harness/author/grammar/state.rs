//! What the grammar author keeps from one turn to the next.

use std::sync::Mutex;

use crate::grammar::{Draft, Languages};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Options {
    pub(crate) search_width: usize,
    pub(crate) concurrency: usize,
    pub(crate) max_steps: usize,
    /// Cells per request, if the character grid is on.
    pub(crate) grid_batch: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { search_width: 1, concurrency: 4, max_steps: 256, grid_batch: None }
    }
}

pub(super) struct AuthorState {
    pub(super) languages: Languages,
    pub(super) options: Options,
    /// A repair chooses among the runners-up of this draft.
    pub(super) latest_draft: Mutex<Option<WrittenDraft>>,
}

#[derive(Clone)]
pub(super) struct WrittenDraft {
    pub(super) path: String,
    pub(super) draft: Draft,
    /// How many times the draft has been repaired.
    pub(super) repairs: usize,
}
