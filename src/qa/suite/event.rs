//! What a suite tells its caller, besides the events inside each run.

use crate::qa::report::SuiteReport;
use crate::qa::run::RunResult;

/// They come in this order.
pub(crate) enum SuiteEvent<'a> {
    /// Holds the report that is true of the suite until it ends.
    Selected(&'a SuiteReport),
    Planned {
        runs: usize,
        workers: usize,
    },
    Finished(&'a RunResult),
}

pub(super) type SuiteListener<'a> = &'a (dyn Fn(SuiteEvent) + Sync);
