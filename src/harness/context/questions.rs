//! The one request in which Jev answers all of a turn's questions about its context.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::candidates::Candidate;
use super::instructions::{Condition, Fragment};
use super::pack::Reuse;
use super::sources::ContextSources;
use crate::harness::model::{ChunkKind, ChunkView, DecidedBy, Decision, ShownChunk};
use crate::harness::router;
use crate::harness::text::{estimate_tokens, keep_ends};
use crate::jev::{Question, Questions};
use crate::llm::{Model, Tier};
use crate::support::text::shorten;

const MOST_FUZZY_CONDITIONS: usize = 16;
const SENSITIVITY: [&str; 4] = [
    "Only public documentation",
    "Ordinary source code",
    "Secrets, keys or infrastructure",
    "Regulated or personal data",
];

/// The answers of Jev's that are to be acted on.
pub(super) struct ContextAdvice {
    pub(super) reuse: Option<Reuse>,
    pub(super) tier: Option<Tier>,
    pub(super) route: Option<Decision>,
}

fn visibility(index: usize) -> Question {
    let option = |what: &str, not_for: &str| json!({"what": what, "not_for": not_for});
    let options = [
        ("hide", option("Unrelated or superseded", "anything still in use")),
        ("short", option("Only that it happened matters", "details to act on")),
        ("long", option("Its main points matter", "code to be edited")),
        ("full", option("Its exact text is needed", "background")),
    ];
    Question::choice(
        format!("How much of `chunks[{index}]` does the next step of `task` need?"),
        options,
    )
}

/// Asks Jev, and overwrites the heuristic choices in `candidates` and `fragments` with its answers.
pub(super) async fn ask(
    sources: ContextSources<'_>,
    candidates: &mut [Candidate],
    fragments: &mut [Fragment],
    previous: &[ShownChunk],
    models: &[Model],
    paths: &BTreeSet<String>,
) -> ContextAdvice {
    let ContextSources { project, task, advisor, .. } = sources;
    let mut advised = ContextAdvice { reuse: Some(Reuse::IfCheaper), tier: None, route: None };
    if !advisor.is_available(Tier::Standard) {
        return advised;
    }
    let clearance = advisor.clearance();
    let budget = &project.settings.budget;
    let (fresh, mut rated): (Vec<_>, Vec<_>) = candidates
        .iter_mut()
        .filter(|candidate| {
            candidate.entry.chunk.tier <= clearance && candidate.entry.chunk.kind != ChunkKind::User
        })
        .partition(|candidate| candidate.is_fresh);
    let share = budget.jev_state_tokens as usize * 3 / (fresh.len() + rated.len()).max(1);
    let preview = |candidate: &&mut Candidate| {
        let chunk = &candidate.entry.chunk;
        let text = keep_ends(&chunk.body, budget.preview_chars.min(share.saturating_sub(120)));
        json!({"title": shorten(&chunk.title, 100), "text": text})
    };
    let shown =
        previous.iter().rev().filter(|placed| placed.entry.chunk.tier <= clearance).take(20);
    let state = json!({
        "task": shorten(&task.goal(), 4_000),
        "latest": fresh.iter().map(preview).collect::<Value>(),
        "chunks": rated.iter().map(preview).collect::<Value>(),
        "previous": shown.map(|placed| shorten(&placed.entry.chunk.title, 80)).collect::<Value>(),
    });
    let mut questions: Questions =
        (0..rated.len()).map(|index| (format!("chunk.{index}"), visibility(index))).collect();
    if !previous.is_empty() {
        let question =
            "Are the items in `previous` still a good frame for the next step of `task`?";
        questions.push("cache", Question::noul(question));
    }
    let is_uneven = models.iter().any(|model| model.clearance != models[0].clearance);
    if paths.is_empty() && is_uneven {
        let question = "How sensitive are the files that `task` will touch?";
        questions.push("security", Question::score(question, SENSITIVITY));
    }
    let is_free = !sources.models.is_pinned() && !task.is_delegated;
    if is_free && models.iter().any(|model| model.id != models[0].id) {
        questions.push("route", route(models, previous));
    }
    let fuzzy = fragments.iter_mut().filter(|fragment| fragment.tier <= clearance);
    let fuzzy = fuzzy.filter_map(|fragment| match &fragment.condition {
        Condition::Fuzzy(question) => Some((question.clone(), &mut fragment.holds)),
        _ => None,
    });
    let fuzzy: Vec<_> = fuzzy.take(MOST_FUZZY_CONDITIONS).collect();
    for (index, (question, _)) in fuzzy.iter().enumerate() {
        questions.push(format!("when.{index}"), Question::noul(format!("Of `task`: {question}")));
    }

    let tier = if task.is_delegated { task.seen_tier() } else { Tier::Standard };
    let Some(advice) = advisor.ask("context", tier, state, questions).await else { return advised };
    let mut counts = [0; 4];
    for (index, candidate) in rated.iter_mut().enumerate() {
        let Ok(choice) = advice.choice(&format!("chunk.{index}")) else { continue };
        counts[choice.index] += 1;
        if advice.applies {
            candidate.view = ChunkView::ALL[choice.index];
            candidate.probability = 1.0 - choice.probabilities.get("hide").unwrap_or(&0.0);
        }
    }
    if !rated.is_empty() {
        let [hide, short, long, full] = counts;
        let choice = format!("{full} full, {long} long, {short} short, {hide} hidden");
        advice.record(Decision::new("context", choice, DecidedBy::Jev));
    }
    let reuse = advice.noul("cache").ok();
    let tier =
        advice.score("security").ok().map(|score| Tier::ALL[(score.score.round() as usize).min(3)]);
    let route = advice.choice("route").ok().filter(|choice| choice.probability() >= 0.5);
    let route = route.map(|choice| Decision::of_choice("route", choice));
    if !advice.applies {
        let jev = |point, choice: String| Decision::new(point, choice, DecidedBy::Jev);
        let reuse =
            reuse.map(|fit| jev("cache", if fit >= 0.5 { "reuse" } else { "rebuild" }.into()));
        for decision in
            [reuse, tier.map(|tier| jev("security", tier.to_string())), route].into_iter().flatten()
        {
            advice.record(decision);
        }
        return advised;
    }
    for (index, (_, holds)) in fuzzy.into_iter().enumerate() {
        *holds = advice.noul(&format!("when.{index}")).is_ok_and(|fit| fit >= 0.5);
    }
    advised.reuse = reuse.map(Reuse::Advised).or(advised.reuse);
    ContextAdvice { tier, route, ..advised }
}

fn route(models: &[Model], previous: &[ShownChunk]) -> Question {
    let context = previous.iter().map(|placed| estimate_tokens(&placed.text)).sum();
    let mut seen = BTreeSet::new();
    let options = models.iter().filter(|model| seen.insert(&model.id)).map(|model| {
        let what = match (model.description.as_str(), model.id == models[0].id) {
            ("", true) => "The strongest model: design, hard debugging, anything unclear",
            ("", false) => "A cheaper model: routine reading, searching and mechanical edits",
            (description, _) => description,
        };
        let cost = router::turn_cost(model, &models[0], context).map(|cost| format!("${cost:.3}"));
        (model.id.clone(), json!({"what": what, "estimated_cost": cost}))
    });
    Question::choice(
        "Which is the cheapest model that can take the next step of `task` well?",
        options,
    )
}
