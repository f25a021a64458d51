//! The grammar author: Jev picks each tool and builds its arguments, with no text model.

mod arguments;
mod turn;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use self::turn::{Turn, Written};
use super::{Author, Step};
use crate::grammar::Languages;
use crate::harness::Builder;
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;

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

impl Builder {
    /// Has Jev write the code from choices, in these languages, in place of a text model.
    /// It needs a client from [`Builder::jev`].
    pub fn grammar(mut self, languages: Languages) -> Self {
        self.author = Arc::new(Grammar::new(languages, Options::default()));
        self
    }
}

pub(crate) struct Grammar {
    languages: Languages,
    options: Options,
    /// The latest draft, whose runners-up a repair draws on.
    written: Mutex<Option<Written>>,
}

impl Grammar {
    pub(crate) fn new(languages: Languages, options: Options) -> Self {
        Self { languages, options, written: Mutex::default() }
    }
}

#[async_trait]
impl Author for Grammar {
    fn name(&self) -> &'static str {
        "grammar"
    }

    fn check(&self, core: &Core) -> anyhow::Result<()> {
        anyhow::ensure!(
            core.jev.is_configured(),
            "the grammar author needs Jev: set TYPESAFE_API_KEY, or run `jev login`"
        );
        Ok(())
    }

    async fn next(&self, run: &Run) -> Result<Step, Halt> {
        Turn::begin(self, run).await?.take().await
    }
}
