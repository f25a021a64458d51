//! The parts of a run from which a context is assembled.

use crate::harness::services::{Advisor, Events, History, Models, Task};
use crate::harness::session::Project;

#[derive(Clone, Copy)]
pub(crate) struct ContextSources<'a> {
    pub(crate) project: &'a Project,
    pub(crate) task: &'a Task,
    pub(crate) history: &'a History,
    pub(crate) advisor: &'a Advisor,
    pub(crate) models: &'a Models,
    pub(crate) events: &'a Events,
}
