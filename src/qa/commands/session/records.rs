//! Follows the records that a session makes, so that a contract makes its own and removes them.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::browser::{LiveRun, TakenStep};
use super::inputs::SentInput;
use super::steps::{RUN_ID_PLACEHOLDER, change_texts};
use crate::qa::commands::draft::{
    changes_record, earlier_name, is_volatile, is_words, marked, takes_free_text, try_removal,
    without_blanks,
};
use crate::qa::contract::{Check, Step, Variables};
use crate::qa::judge::{self, Outcome};
use crate::qa::model::action::{Entry, Operation};
use crate::qa::model::evidence::Exchange;
use crate::qa::run::ScenarioRun;
use crate::support::redact::Redactor;

/// A record is looked for on this many of the latest pages.
const MOST_PAGES: usize = 6;

#[derive(Default)]
pub(super) struct Records {
    /// The texts that have been typed since the last write that had one.
    typed: Vec<TypedText>,
    /// Each text with the run id that the app accepted, as a contract writes it.
    texts: IndexSet<String>,
    /// The addresses of the pages so far that every run has.
    pages: IndexSet<String>,
    /// The text that names the record of the latest act, if that record lacks the run id.
    pub unmarked: Option<String>,
    /// The same for earlier acts, each with the index of its step.
    unmarked_steps: Vec<(usize, String)>,
    cleanup: Vec<Value>,
    /// The text and the page of each record that no cleanup was found for.
    pub remaining: Vec<(String, String)>,
}

struct TypedText {
    text: String,
    /// The run id could be added to it.
    is_free: bool,
}

impl Records {
    pub(super) fn note_act(&mut self, taken: &TakenStep, redactor: &Redactor) {
        let evidence = &taken.outcome.evidence;
        let run_id = evidence.variables.run_id();
        let typed = taken.sent.all.iter().filter_map(|input| typed_in(input, &evidence.variables));
        self.typed.extend(typed.filter(|it| !redactor.is_secret(&it.text)));
        let is_accepted =
            |it: &&Exchange| judge::is_write(it) && it.status.is_some_and(|status| status < 400);
        let was_sent = |typed: &&TypedText| {
            let mut writes = evidence.traffic.exchanges.iter().filter(is_accepted);
            writes.any(|write| judge::carries_text(write, &typed.text))
                || evidence.carried.iter().any(|carried| carried.value.text == typed.text)
        };
        let sent: Vec<_> = self.typed.iter().filter(was_sent).collect();
        let marked = sent.iter().filter(|it| it.text.contains(run_id));
        let marked: Vec<_> = marked.map(|it| it.text.replace(run_id, RUN_ID_PLACEHOLDER)).collect();
        let free = sent.iter().find(|it| it.is_free && marked.is_empty());
        // An edit of the run's own record needs no run id of its own.
        self.unmarked = free.filter(|_| self.texts.is_empty()).map(|it| it.text.clone());
        if !sent.is_empty() {
            self.typed.clear();
        }
        let earlier = earlier_name(evidence).map(|name| name.replace(run_id, RUN_ID_PLACEHOLDER));
        if !changes_record(evidence) || earlier.is_some_and(|name| self.texts.contains(&name)) {
            self.texts.extend(marked);
        }
    }

    /// Notes which step of the contract the latest act has become.
    pub(super) fn note_place(&mut self, index: usize) {
        self.unmarked_steps.extend(self.unmarked.take().map(|text| (index, text)));
    }

    /// Forgets the records that these checks have shown to be gone. A log may still name them.
    pub(super) fn note_checks(&mut self, checks: &[Value]) {
        let deleted = checks.iter().filter(|check| check["kind"] == "deleted");
        for gone in deleted.filter_map(|check| check["text"].as_str()) {
            self.texts.retain(|text| !text.contains(gone));
            self.remaining.retain(|(text, _)| !text.contains(gone));
        }
    }

    pub(super) fn note_page(&mut self, address: String) {
        if holds_id(&address) {
            return;
        }
        self.pages.shift_remove(&address);
        self.pages.insert(address);
    }

    /// Returns true if the app may still have a record with the run id.
    pub(super) fn may_remain(&self) -> bool {
        !self.texts.is_empty()
    }

    /// Removes each record whose row has a control for that, and keeps the steps that did.
    /// `here` and `start` are the addresses of the open page and of the first. Returns true if it
    /// has used the page, after which the session must end.
    pub(super) async fn clean_up(
        &mut self,
        live: &mut LiveRun,
        variables: &Variables,
        (here, start): (&str, &str),
    ) -> bool {
        let shown = self.pages.iter().rev().take(MOST_PAGES).map(String::as_str);
        let pages: IndexSet<_> = shown.chain([start]).map(String::from).collect();
        let mut found = Vec::new();
        for text in self.texts.iter().rev() {
            let places = places_of(&mut live.run, text, &pages, (here, start), variables).await;
            found.extend((!places.is_empty()).then(|| (text.clone(), places)));
        }
        // A fault may leave a renamed record under its earlier name.
        let is_renamed = found.len() == 1 && self.texts.len() > 1;
        let mut has_moved = false;
        let mut has_used_page = false;
        let mut steps = Vec::new();
        self.remaining.clear();
        for (text, places) in found {
            let mut is_gone = false;
            for url in &places {
                let url = url.clone();
                if url.is_none() && has_moved {
                    continue;
                }
                has_used_page = true;
                has_moved |= url.is_some();
                if url.is_some() {
                    let step = Step { id: "cleanup".into(), url: url.clone(), ..Step::default() };
                    if live.take(&step).await.outcome.stop.is_some() {
                        continue;
                    }
                }
                // Two texts may belong to one record, which is gone with the first.
                is_gone =
                    !steps.is_empty() && !passes(&mut live.run, &shows(&text), variables).await;
                let name = if is_renamed { RUN_ID_PLACEHOLDER } else { &text };
                let place = live.next_place();
                if !is_gone
                    && let Some(removal) = try_removal(&mut live.run, name, variables, place).await
                {
                    steps.push(with_url(removal, url));
                    is_gone = true;
                }
                if is_gone {
                    break;
                }
            }
            let page = places.into_iter().flatten().last().unwrap_or_else(|| here.to_owned());
            self.remaining.extend((!is_gone).then_some((text, page)));
        }
        if !steps.is_empty() {
            self.texts = self.remaining.iter().map(|(text, _)| text.clone()).collect();
        }
        self.cleanup = steps;
        has_used_page
    }

    /// Gives the contract its cleanup, and the run id where a record lacks it. Returns the records
    /// that each of its runs would leave behind, each with a page that may list it.
    pub(super) fn complete(
        &self,
        contract: &mut Value,
        notes: &mut Vec<String>,
    ) -> Vec<(String, String)> {
        let steps = contract["steps"].to_string();
        let deletes =
            [r#""kind":"deleted""#, r#""method":"DELETE""#].iter().any(|it| steps.contains(it));
        let start = contract["start_url"].as_str().unwrap_or_default().to_owned();
        let mut left = self.remaining.clone();
        if left.is_empty() && !deletes {
            left.extend(self.texts.last().map(|text| (text.clone(), start.clone())));
        }
        for (index, text) in &self.unmarked_steps {
            let checks = contract["steps"][index]["assertions"].as_array();
            if !checks.is_some_and(|checks| checks.iter().any(|check| check["kind"] == "saved")) {
                continue;
            }
            match add_run_id(&mut contract["steps"], text) {
                Some(marked) => {
                    notes.push(format!("{text:?} is now {marked:?}, so that each run has its own record"));
                    left.extend((!deletes).then(|| (marked, start.clone())));
                }
                None => notes.push(format!(
                    "add {RUN_ID_PLACEHOLDER} to {text:?}, or an earlier run's record stands in the way"
                )),
            }
        }
        if !self.cleanup.is_empty() {
            contract["cleanup"] = self.cleanup.clone().into();
        }
        left
    }
}

fn typed_in(input: &SentInput, variables: &Variables) -> Option<TypedText> {
    let text = match input.action.operation.entry()? {
        Entry::Literal(text) => text.clone(),
        Entry::Input(key) => variables.get(key)?,
    };
    let (action, page) = (&input.action, &input.page);
    let is_free = matches!(action.operation, Operation::Type(_))
        && is_words(&text)
        && action.target.as_ref().is_some_and(|field| takes_free_text(field, page))
        // In a goal, a text that is also a label could not be told from it.
        && page.controls.iter().all(|control| control.name != text);
    Some(TypedText { text, is_free })
}

/// Adds the run id wherever the steps give or quote `text`, and returns the new text. It changes
/// nothing if they use the text in some other way too.
fn add_run_id(steps: &mut Value, text: &str) -> Option<String> {
    let marked = marked(text, RUN_ID_PLACEHOLDER);
    let mut changed = steps.clone();
    change_texts(&mut changed, &|old| match old == text {
        true => marked.clone(),
        false => old.replace(&format!("\"{text}\""), &format!("\"{marked}\"")),
    });
    let all = changed.to_string();
    let uses = all.matches(&marked).count();
    (uses > 0 && uses == all.matches(text).count()).then(|| {
        *steps = changed;
        marked
    })
}

/// Returns true if a part of the address may differ in the next run.
pub(super) fn holds_id(address: &str) -> bool {
    let path = address
        .split_once("://")
        .map_or(address, |(_, rest)| rest.trim_start_matches(|c| c != '/'));
    path.split(['/', '?', '=', '&']).any(is_volatile)
}

fn shows(text: &str) -> Value {
    json!({ "kind": "visible", "selector": { "text": text } })
}

/// Returns the pages that have the text when they are loaded anew. `None` stands for the open page
/// as it is.
async fn places_of(
    run: &mut ScenarioRun,
    text: &str,
    pages: &IndexSet<String>,
    (here, start): (&str, &str),
    variables: &Variables,
) -> Vec<Option<String>> {
    let mut places = Vec::new();
    for page in pages {
        let check = json!({ "kind": "fresh_page", "path": page, "assertions": [shows(text)] });
        if passes(run, &check, variables).await {
            places.push(Some(page.clone()));
        }
    }
    let row = |role| json!({ "kind": "count", "selector": { "role": role, "has_text": text }, "expected": 1 });
    // A failed run's cleanup begins on the first page, so it needs the address of any other.
    if here == start || !places.contains(&Some(here.to_owned())) {
        for role in ["row", "listitem", "article"] {
            if passes(run, &row(role), variables).await {
                places.insert(0, None);
                break;
            }
        }
    }
    places
}

pub(super) async fn passes(run: &mut ScenarioRun, check: &Value, variables: &Variables) -> bool {
    let Ok(assertion) = serde_json::from_value(check.clone()) else { return false };
    let judged = run.check(&None, &Check::of(&assertion), variables).await;
    judged.is_ok_and(|judged| judged.outcome == Outcome::Passed)
}

fn with_url(step: Value, url: Option<String>) -> Value {
    let others = step.as_object().cloned().unwrap_or_default();
    without_blanks([("url".to_owned(), json!(url))].into_iter().chain(others).collect())
}
