//! What one turn puts in front of the model, and which model that is.

mod instructions;
mod ladder;
mod pack;
mod questions;
mod summary;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::ladder::Wanted;
use super::config::{Model, Role, name_of};
use super::event::{ContextReport, ContextRow, DecidedBy, Decision, Event, Status};
use super::run::{Halt, Run, WITHHELD};
use super::sensitivity::Tier;
use super::session::Harness;
use super::state::{Entry, tokens};
use super::{lock, router};
use crate::Deadline;
use crate::llm::Block;

/// How much of a chunk is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum View {
    Hide,
    Short,
    Long,
    Full,
}

impl View {
    const ALL: [Self; 4] = [Self::Hide, Self::Short, Self::Long, Self::Full];

    fn characters(self) -> usize {
        match self {
            Self::Hide => 0,
            Self::Short => 240,
            Self::Long => 1_400,
            Self::Full => usize::MAX,
        }
    }
}

/// A chunk as a request showed it.
#[derive(Debug, Clone)]
pub(super) struct Placed {
    entry: Entry,
    view: View,
    probability: f64,
    text: String,
    /// The tier of `text`, which is open if the chunk was withheld.
    tier: Tier,
}

pub(super) struct Context {
    pub(super) blocks: Vec<Block>,
    pub(super) tier: Tier,
    /// The model that takes the turn, then those that may stand in for it.
    pub(super) models: Vec<Model>,
    report: ContextReport,
}

impl Harness {
    /// Assembles the context that `query` would get. No generative model is called.
    pub(crate) async fn preview_context(&self, query: &str) -> Result<ContextReport, Halt> {
        let run = Run::new(&self.core, query, &Deadline::never());
        run.core.learn_secrets();
        Ok(assemble(&run, false).await?.report)
    }
}

/// `is_live` is false for a dry run, which needs no key and writes no summary.
pub(super) async fn assemble(run: &Run, is_live: bool) -> Result<Context, Halt> {
    let mut models =
        if is_live { run.core.models() } else { run.core.controls().catalog.0.clone() };
    models.retain(|model| model.role != Role::Cheap);
    if run.is_delegated {
        models.sort_by_key(|model| model.role != Role::Worker);
    }
    let clearance = models.iter().map(|model| model.clearance).max().unwrap_or(Tier::Custom);
    let budget = run.core.settings.budget.context_tokens / if run.is_delegated { 3 } else { 1 };
    let (task, task_tier) = task(run, clearance);
    let mut wanted = ladder::candidates(run, clearance)?;
    let paths = recent_paths(run, &wanted);
    let mut fragments = instructions::load(run, &paths, clearance);
    let previous = lock(&run.conversation.prefix).clone();
    let advised =
        questions::ask(run, &mut wanted, &mut fragments, &previous, &models, &paths).await;
    fragments.retain(|fragment| fragment.holds);

    let pinned =
        tokens(&task) + fragments.iter().map(|fragment| tokens(&fragment.text)).sum::<u64>();
    let room = budget.checked_sub(pinned).ok_or_else(|| {
        let reason = format!(
            "the task and the instructions take {pinned} tokens; raise budget.context_tokens from {budget}"
        );
        Halt::new(Status::Error, reason)
    })?;
    let (candidates, withheld) = (wanted.len(), wanted.iter().filter(|w| w.is_withheld).count());
    let prices = models.first().and_then(|model| model.prices);
    let may_reuse =
        advised.reuse.filter(|_| previous.iter().all(|placed| placed.tier <= clearance));
    let plan = pack::plan(wanted, &previous, room, prices, may_reuse);
    run.emit(Event::Decision(plan.decision));
    let mut placed = if plan.reuses { previous } else { Vec::new() };
    placed.extend(summary::render(run, plan.added, is_live).await?);
    lock(&run.conversation.prefix).clone_from(&placed);

    let tiers = placed.iter().map(|placed| placed.tier).chain(fragments.iter().map(|f| f.tier));
    let tier = tiers.fold(task_tier, Tier::max);
    let total = pinned + placed.iter().map(|placed| tokens(&placed.text)).sum::<u64>();
    let models = route(run, models, tier, &advised, total, paths.len());

    let pin = |title: &str, text: &str| ContextRow {
        id: String::new(),
        title: title.to_owned(),
        view: View::Full,
        tokens: tokens(text),
        probability: 1.0,
        pinned: true,
    };
    let mut rows: Vec<_> =
        fragments.iter().map(|fragment| pin(&fragment.title, &fragment.text)).collect();
    rows.push(pin("the task", &task));
    rows.extend(placed.iter().map(|placed| ContextRow {
        id: placed.entry.chunk.short_id().to_owned(),
        view: placed.view,
        probability: placed.probability,
        pinned: false,
        ..pin(&placed.entry.chunk.title, &placed.text)
    }));
    let hidden = candidates.saturating_sub(placed.len());
    let report = ContextReport { tokens: total, budget, hidden, withheld, rows };
    run.emit(Event::Context(report.clone()));

    // Instructions that come and go follow the record, where they cannot spoil its cached prefix.
    let (passing, lasting): (Vec<_>, Vec<_>) =
        fragments.into_iter().partition(|f| f.is_conditional());
    let texts = lasting.into_iter().map(|fragment| fragment.text);
    let mut blocks: Vec<_> =
        texts.chain(placed.into_iter().map(|p| p.text)).map(Block::new).collect();
    if let Some(last) = blocks.last_mut() {
        last.ends_prefix = true;
    }
    blocks.extend(passing.into_iter().map(|fragment| fragment.text).chain([task]).map(Block::new));
    Ok(Context { blocks, tier, models, report })
}

/// The last block of every request.
fn task(run: &Run, clearance: Tier) -> (String, Tier) {
    let (goal, advice) = (run.goal(), run.core.clean(&run.state().skill_advice));
    let mut text = format!("{advice}\n<task>\n{goal}\n</task>\n").trim_start().to_owned();
    let mut tier = run.core.classifier.of_text(&text);
    if run.is_delegated {
        tier = tier.max(run.taint());
    }
    let (plan, plan_tier) = lock(&run.conversation.plan).clone();
    if !plan.is_empty() {
        let (plan, shown) =
            if plan_tier > clearance { (WITHHELD, tier) } else { (&*plan, plan_tier) };
        text.push_str(&format!("<plan>\n{plan}\n</plan>\n"));
        tier = tier.max(shown);
    }
    (text + "Take the next step.", tier)
}

/// The files that this run has touched, and those that its task names.
fn recent_paths(run: &Run, wanted: &[Wanted]) -> BTreeSet<String> {
    let (goal, first_turn) = (run.goal(), run.state().first_turn);
    let own = wanted.iter().map(|wanted| &wanted.entry);
    let own = own.filter(|entry| entry.session == run.conversation.id && entry.turn >= first_turn);
    let named = goal.split(|c: char| c.is_whitespace() || "`'\",;:()".contains(c));
    let named = named.map(|word| word.trim_end_matches(['.', '?', '!'])).take(500);
    let workspace = &run.core.workspace;
    let named = named.filter(|word| word.contains(['/', '.'])).filter_map(|word| {
        let path = workspace.resolve(word).ok()?;
        Some(workspace.name(&path)).filter(|_| path.exists() || path.extension().is_some())
    });
    own.flat_map(|entry| entry.chunk.paths.clone()).chain(named).collect()
}

fn route(
    run: &Run,
    models: Vec<Model>,
    tier: Tier,
    advised: &questions::Advised,
    context_tokens: u64,
    paths: usize,
) -> Vec<Model> {
    // A guess can narrow the field, but never to nothing.
    let best = models.iter().map(|model| model.clearance).max().unwrap_or_default();
    let guess = advised.tier.map(|guess| guess.min(best)).filter(|guess| *guess > tier);
    let by = if guess.is_some() { DecidedBy::Jev } else { DecidedBy::Policy };
    let tier = guess.unwrap_or(tier);
    let security = Decision::new("security", name_of(tier), by);
    run.emit(Event::Decision(security.detail(crate::support::text::count(paths, "path"))));
    let mut eligible: Vec<_> = router::eligible(&models, tier).into_iter().cloned().collect();
    let pick = advised.route.as_ref().and_then(|decision| {
        Some((eligible.iter().position(|model| model.id == decision.choice)?, decision.clone()))
    });
    let Some(first) = eligible.first().cloned() else { return eligible };
    let (index, decision) =
        pick.unwrap_or((0, Decision::new("route", &first.id, DecidedBy::Heuristic)));
    eligible[..=index].rotate_right(1);
    let cost = router::turn_cost(&eligible[0], &first, context_tokens);
    run.emit(Event::Decision(
        decision.detail(cost.map(|cost| format!("≈${cost:.3}")).unwrap_or_default()),
    ));
    eligible
}
