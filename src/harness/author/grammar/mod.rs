//! The grammar author: Jev picks each tool and builds its arguments, with no text model.

mod action;
mod arguments;
mod state;
mod turn;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use self::state::AuthorState;
pub(crate) use self::state::Options;
use self::turn::Turn;
use super::{Author, Step};
use crate::grammar::Languages;
use crate::harness::Builder;
use crate::harness::run::{Halt, Run};
use crate::harness::session::Core;

impl Builder {
    /// Makes Jev write the code from choices, in these languages, in place of a text model. It
    /// needs a client from [`Builder::jev`].
    pub fn grammar(mut self, languages: Languages) -> Self {
        self.author = Arc::new(Grammar::new(languages, Options::default()));
        self
    }
}

pub(crate) struct Grammar(AuthorState);

impl Grammar {
    pub(crate) fn new(languages: Languages, options: Options) -> Self {
        Self(AuthorState { languages, options, latest_draft: Mutex::default() })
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
        action::next_step(&Turn::begin(&self.0, run).await?).await
    }
}
