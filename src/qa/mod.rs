//! Browser QA: contract -> observe -> decide -> act -> evidence -> judge -> report.

pub(crate) mod browser;
pub(crate) mod commands;
pub(crate) mod contract;
pub(crate) mod decide;
pub(crate) mod judge;
pub(crate) mod language;
pub(crate) mod model;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod suite;

pub use model::verdict::Verdict;
pub use suite::{Outcome, Suite};
