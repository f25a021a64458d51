use crate::qa::model::record::CleanupStatus;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::cleanup::{CleanupPlan, plan, status};
use crate::qa::run::history::EndedStep;

fn ended(is_cleanup: bool, has_gone_well: bool) -> EndedStep {
    let stop = (!has_gone_well).then(|| Stop::new(Cause::FailedCheck, "it did not hold"));
    EndedStep { id: "step".into(), is_cleanup, stop }
}

#[test]
fn a_cleanup_step_runs_only_for_a_record_that_the_run_owns() {
    assert_eq!(plan(true, None, &[ended(false, false)]), CleanupPlan::Run);
    assert!(matches!(plan(false, None, &[ended(false, true)]), CleanupPlan::Skip { .. }));
}

#[test]
fn a_run_that_went_well_is_blocked_if_it_cannot_remove_its_record() {
    let late = Stop::new(Cause::TimeLimit, "no time is left");
    let skipped = CleanupPlan::Skip { reason: late.reason.clone() };
    let plan = |owns, has_gone_well| plan(owns, Some(late.clone()), &[ended(false, has_gone_well)]);
    assert_eq!(plan(true, true), CleanupPlan::Block(late.clone()));
    assert_eq!(plan(true, false), skipped);
    assert_eq!(plan(false, true), skipped);
}

#[test]
fn the_worst_cleanup_step_gives_the_status() {
    assert_eq!(status(&[ended(false, false)], false), CleanupStatus::None);
    assert_eq!(status(&[ended(true, true)], false), CleanupStatus::Done);
    assert_eq!(status(&[ended(true, true)], true), CleanupStatus::Skipped);
    assert_eq!(status(&[ended(true, true), ended(true, false)], true), CleanupStatus::Failed);
}
