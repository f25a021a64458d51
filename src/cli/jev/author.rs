//! The flags that choose and tune the author.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::value_parser;

use crate::grammar::installed::Installed;
use crate::harness::Builder;
use crate::harness::author::grammar::{Grammar, Options};
use crate::jev::settings;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Kind {
    /// A text model writes the tool calls
    #[default]
    Model,
    /// Jev builds them from choices, with no text model (experimental)
    Grammar,
}

#[derive(clap::Args, Default, PartialEq)]
#[group(skip)]
#[command(next_help_heading = "Author")]
pub(super) struct AuthorFlags {
    /// Who writes the code [default: model]
    #[arg(long, value_name = "KIND")]
    author: Option<Kind>,
    /// Grammar: draft each helper K times, up to 8, and keep the best [default: 1]
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..=8))]
    search_width: Option<u8>,
    /// Grammar: the most requests in flight, up to 16 [default: 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=16))]
    concurrency: Option<u8>,
    /// Grammar: the most productions in one draft [default: 256]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    max_steps: Option<u16>,
    /// Grammar: use this dialect file too, without installing it
    #[arg(long, value_name = "FILE")]
    dialect: Vec<PathBuf>,
    /// Grammar: spell free text on a grid of characters, in place of pieces
    #[arg(long)]
    experimental_grid: bool,
    /// Grammar: the grid's cells per request [default: 8]
    #[arg(long, value_name = "N", requires = "experimental_grid", value_parser = value_parser!(u8).range(1..=64))]
    grid_batch_size: Option<u8>,
}

impl AuthorFlags {
    pub(super) fn search_width(&self) -> usize {
        self.search_width.map_or(Options::default().search_width, usize::from)
    }

    pub(super) fn apply(&self, builder: &mut Builder) -> Result<()> {
        if self.author == Some(Kind::Grammar) {
            let usual = Options::default();
            let options = Options {
                search_width: self.search_width(),
                concurrency: self.concurrency.map_or(usual.concurrency, usize::from),
                max_steps: self.max_steps.map_or(usual.max_steps, usize::from),
                grid_batch: self
                    .experimental_grid
                    .then(|| self.grid_batch_size.unwrap_or(8).into()),
            };
            let languages = Installed::under(&settings::home()?).languages(&self.dialect)?;
            builder.author = Arc::new(Grammar::new(languages, options));
        } else {
            let is_untuned = *self == Self { author: self.author, ..Self::default() };
            ensure!(is_untuned, "the flags that tune the grammar author need --author grammar");
        }
        Ok(())
    }
}
