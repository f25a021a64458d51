//! Browser QA: contract -> observe -> decide -> act -> evidence -> judge -> report.

pub(crate) mod action;
pub(crate) mod browser;
pub(crate) mod contract;
pub(crate) mod decide;
pub(crate) mod draft;
pub(crate) mod evidence;
pub(crate) mod explore;
pub(crate) mod inspect;
pub(crate) mod judge;
pub(crate) mod mcp;
pub(crate) mod mutate;
pub(crate) mod observation;
pub(crate) mod project;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod skill;
pub(crate) mod stop;
pub(crate) mod suite;

pub use report::Verdict;
pub use suite::{Outcome, Suite};
