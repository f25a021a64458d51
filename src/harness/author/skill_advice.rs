//! Asks Jev which skills a task needs.

use anyhow::Result;
use serde_json::json;

use crate::harness::model::{DecidedBy, Decision};
use crate::harness::services::Advisor;
use crate::harness::skills::{self, Skill};
use crate::jev::{Question, Questions};
use crate::llm::Tier;
use crate::support::text::shorten;

/// Returns what to tell the model about skills. Jev is not asked if the user chose one.
pub(super) async fn select(installed: &[Skill], advisor: &Advisor, goal: &str) -> Result<String> {
    match goal.strip_prefix("/skill:").and_then(|rest| rest.split_whitespace().next()) {
        Some(name) => {
            Ok(format!("The user chose this skill.\n{}", skills::named(installed, name)?.text()))
        }
        None => Ok(suggest(installed, advisor, goal).await.unwrap_or_default()),
    }
}

async fn suggest(installed: &[Skill], advisor: &Advisor, goal: &str) -> Option<String> {
    let offered: Vec<_> = installed.iter().filter(|skill| skill.is_for_model).collect();
    if offered.is_empty() {
        return None;
    }
    let roster: Vec<_> = offered.iter().map(|s| (s.name.clone(), s.description.clone())).collect();
    let request = shorten(goal, 2_000);
    let state = json!({"request": request, "skills": roster});
    let questions = Questions::new()
        .with("skill.needed", Question::noul("Would one of `skills` help to carry out `request`?"))
        .with("skill", Question::choice("Which skill best fits `request`?", roster));
    let first = advisor.ask("skills", Tier::Standard, state, questions).await?;
    if first.noul("skill.needed").ok()? < 0.6 {
        first.record(Decision::new("skill", "none", DecidedBy::Jev));
        return None;
    }
    let ranked = first.choice("skill").ok()?.ranked().into_iter().take(3);
    let shortlist: Vec<_> =
        ranked.filter_map(|(name, _)| skills::named(installed, name).ok()).collect();
    let bodies: Vec<_> = shortlist.iter().map(|skill| shorten(&skill.body, 6_000)).collect();
    let questions = (0..shortlist.len()).map(|index| {
        let question = format!("Do the instructions in `skills[{index}]` apply to `request`?");
        (format!("skill.{index}"), Question::noul(question))
    });
    let state = json!({"request": request, "skills": bodies});
    let second = advisor.ask("skills", Tier::Standard, state, questions.collect()).await?;
    let fits = |index: &usize| second.noul(&format!("skill.{index}")).is_ok_and(|fit| fit >= 0.75);
    let kept = (0..shortlist.len()).filter(fits).take(2);
    let names = kept.map(|index| shortlist[index].name.as_str()).collect::<Vec<_>>().join(", ");
    let choice = if names.is_empty() { "none" } else { &names };
    let applies = second.record(Decision::new("skill", choice, DecidedBy::Jev));
    (applies && !names.is_empty())
        .then(|| format!("Jev suggests these skills; load one with `skill` if it fits: {names}"))
}
