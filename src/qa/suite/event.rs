//! What a suite tells its caller, besides the events inside each run.

use crate::qa::report::SuiteReport;
use crate::qa::run::RunResult;

/// The events of a suite, in the order in which they are sent.
pub(crate) enum SuiteEvent<'a> {
    /// Holds a report that says the suite has not finished, to keep on disk until it does.
    Selected(&'a SuiteReport),
    Planned {
        runs: usize,
        workers: usize,
    },
    /// A run did not go well, and is tried again. Only its last attempt is `Finished`.
    Retrying(&'a RunResult),
    Finished(&'a RunResult),
}

pub(super) type SuiteListener<'a> = &'a (dyn Fn(SuiteEvent) + Sync);
