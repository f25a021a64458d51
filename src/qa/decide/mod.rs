//! Chooses the next action of a step. A decider never gives a verdict.

mod builtin;
mod calibrate;
mod decider;
mod describe;
mod exact;
mod factory;
mod fixture_progress;
mod fixtures;
mod goal;
mod jev;
mod label;
mod model_step;
mod normalize;
mod offers;
mod passwords;
mod recording;
pub(crate) mod repeat_guard;
mod roles;
mod row_naming;
mod task;
mod vocabulary;

pub(crate) use builtin::Builtin;
pub(crate) use calibrate::calibrate;
pub(crate) use decider::{Choice, Decider, Decision, NoActionReason, Remaining};
pub(crate) use factory::{
    DEFAULT_CONFIDENCE_THRESHOLD, DeciderFactory, DeciderOptions, Preference,
};
pub(crate) use label::bears_label;
pub(crate) use passwords::passwords;
pub(crate) use recording::{FinishedRun, RecordingMode, RecordingOutcome};
pub(crate) use task::{Input, InputValue, Task};
