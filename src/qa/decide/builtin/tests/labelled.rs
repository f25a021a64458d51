//! Goals on pages of real apps.

use super::*;
use crate::qa::decide::calibrate::cases::{Case, CaseKind, cases};

/// The fixture's key names no field, so that only the goal can.
fn first_action(case: &Case) -> Result<Action, NoActionReason> {
    let fixtures: Vec<_> = case.fixture.iter().map(|text| ("supplied", text.as_str())).collect();
    let mut decider = Builtin::new();
    decider.begin(task(&case.goal, &fixtures));
    match block_on(decider.decide(&case.page(), &Deadline::never())) {
        Decision::Act(choice) => Ok(choice.action),
        Decision::Done => Err(NoActionReason::new(Cause::UnclearGoal, "no action")),
        Decision::NotYet(no_action) | Decision::Stop(no_action) => Err(no_action),
    }
}

fn mistakes(cases: impl Iterator<Item = Case>) -> Vec<String> {
    let mistake = |case: Case| {
        let action = first_action(&case).ok().filter(|action| !case.is_met_by(action))?;
        Some(format!("{}: {:?}", case.goal, action.target.map(|target| target.describe())))
    };
    cases.filter_map(mistake).collect()
}

#[test]
fn goals_that_use_the_label_are_acted_on() {
    let by_label: Vec<_> =
        cases().into_iter().filter(|case| case.kind == CaseKind::Label).collect();
    let blocked = by_label.iter().filter(|case| first_action(case).is_err());
    let blocked: Vec<_> = blocked.map(|case| &case.goal).collect();
    assert_eq!((by_label.len(), blocked), (37, Vec::<&String>::new()));
}

#[test]
fn some_paraphrases_are_acted_on() {
    let paraphrases: Vec<_> =
        cases().into_iter().filter(|it| it.kind == CaseKind::Paraphrase).collect();
    let acted = paraphrases.iter().filter(|case| first_action(case).is_ok()).count();
    assert_eq!((paraphrases.len(), acted), (38, 6));
}

#[test]
fn no_goal_leads_to_a_wrong_control() {
    assert_eq!(mistakes(cases().into_iter()), Vec::<String>::new());
}

#[test]
fn nothing_is_done_when_the_control_has_gone() {
    assert_eq!(
        mistakes(cases().iter().filter_map(Case::without_right_control)),
        Vec::<String>::new()
    );
}

#[test]
fn a_block_lists_the_nearest_controls() {
    let case = cases().into_iter().find(|case| case.goal == "Start password recovery").unwrap();
    let candidates = first_action(&case).unwrap_err().candidates;
    assert_eq!(candidates.len(), 3);
    assert!(candidates.iter().any(|it| it.target == "link \"Forgot password?\""), "{candidates:?}");
}

/// Every label on every page, quoted: the right control or none, and none once it has gone.
#[test]
fn a_quoted_label_reaches_only_a_control_that_bears_it() {
    use crate::qa::language::label::core;
    use crate::qa::language::normalize::normalize;
    let mut pages: Vec<_> = cases().iter().map(Case::page).collect();
    pages.dedup();
    for page in pages {
        for wanted in
            page.controls.iter().filter(|it| !it.name.is_empty() && !it.name.contains('"'))
        {
            let mut without = page.clone();
            without
                .controls
                .retain(|other| core(&normalize(&other.name)) != core(&normalize(&wanted.name)));
            let decide = |page: &Observation| {
                let mut decider = Builtin::new();
                decider.begin(task(&format!("Click \"{}\"", wanted.name), &[]));
                match block_on(decider.decide(page, &Deadline::never())) {
                    Decision::Act(choice) => choice.action.target.filter(|it| !it.name.is_empty()),
                    _ => None,
                }
            };
            assert!(
                decide(&page).is_none_or(|it| normalize(&it.name) == normalize(&wanted.name)),
                "{}",
                wanted.name
            );
            let fallback = decide(&without).filter(|it| it.name.split(' ').count() < 8);
            assert_eq!(fallback, None, "{}", wanted.name);
        }
    }
}
