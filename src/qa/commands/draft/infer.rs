//! Infers, from what a step did, the assertions that would show that it works.
//!
//! The evidence only suggests a check. Each check is then run, and is kept only if it passes.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use url::Url;

use super::edits::{changes_record, earlier_name};
use super::inferred::{Inferred, StepWrite};
use super::probe::StepProbe;
use super::records::{MOST_RECORD_PATHS, collect_record_paths, created_id, find_record};
use super::template::{Template, is_volatile, placeholder, without_blanks};
use super::writes::{checkable_writes, method_of, network_check, route};
use crate::qa::contract::{RUN_ID, Step};
use crate::qa::judge::{self, payload_json, response_json};
use crate::qa::model::evidence::{Exchange, Resource, Traffic};
use crate::qa::run::{ScenarioRun, StepEvidence, StepOutcome};

/// A record is looked for in this many of the latest reads, and of the latest pages.
const MOST_TRIED: usize = 6;
/// A longer text is a paragraph, and no sign that a step worked.
const LONGEST_TEXT: usize = 120;

/// Infers the checks of each step of a run, and remembers what the earlier steps saw.
#[derive(Clone, Default)]
pub(crate) struct CheckInferrer {
    /// If true, checks may capture ids, and so may depend on each other.
    may_capture: bool,
    captures: Vec<(String, Value)>,
    /// The field of a record that each captured id came from, by placeholder.
    id_keys: Vec<(String, String)>,
    /// Each URL from which the app has read JSON, with a JSON path where records may be.
    reads: IndexSet<(Url, String)>,
    pages: IndexSet<Url>,
    /// Each text with the run id that a page showed, and that page's address.
    shown: Vec<(String, String)>,
    /// `shown` has had a text, so it knows of the records that the run made.
    pub(super) has_had_records: bool,
    /// The text of `shown` that the next new record takes the place of.
    pub(super) renamed: Option<String>,
    /// The next step changes a record, and does not make one.
    pub(super) edits: bool,
    /// The texts of `shown` that went into a record which was there already.
    pub(super) edited: Vec<String>,
    /// The next run will find the values of the next step in the app, so `saved` would block.
    pub(super) repeats_values: bool,
}

impl CheckInferrer {
    pub(super) fn capturing() -> Self {
        Self { may_capture: true, ..Self::default() }
    }

    /// Call this after each step of a run that keeps evidence, before the next begins.
    pub(crate) async fn infer_step(
        &mut self,
        run: &mut ScenarioRun,
        step: &Step,
        outcome: &StepOutcome,
    ) -> Inferred {
        let StepEvidence { traffic, reads, variables, .. } = outcome.evidence.clone();
        let mut variables = variables.for_step(step).unwrap_or(variables);
        self.captures.iter().for_each(|(name, value)| variables.capture(name, value.clone()));
        let typed = outcome
            .actions
            .iter()
            .filter(|action| action.operation.as_deref() == Some("TYPE_TEXT"));
        let typed: Vec<_> = typed.filter_map(|action| action.text.clone()).collect();
        let mut template = Template::new(step, &variables, &typed, run.redactor().clone());
        template.add_carried(&outcome.evidence.carried);
        let origin = run.contract().start_url.origin();
        let mut probe = StepProbe { run, step, variables, template, origin };

        let previous_url =
            self.pages.last().cloned().unwrap_or_else(|| probe.run.contract().start_url.clone());
        traffic
            .exchanges
            .iter()
            .chain(&reads.exchanges)
            .for_each(|exchange| self.remember(exchange));
        let current_url =
            probe.run.page_address(&step.role).await.unwrap_or_else(|_| previous_url.clone());
        move_to_end(&mut self.pages, current_url.clone());

        let mut inferred = Inferred::default();
        self.infer_writes(&mut probe, &traffic, &mut inferred);
        if let Some(write) = inferred.write.clone() {
            self.capture_from_url(&mut probe, &write, &previous_url, &current_url, &mut inferred);
        }
        let status = inferred.write.as_ref().map(|write| write.exchange.status);
        let was_accepted =
            status.map_or(outcome.evidence.last_message.is_some(), |it| it < Some(400));
        if was_accepted {
            inferred.fresh = self.fresh_check(&mut probe, inferred.write.as_ref()).await;
        }
        if self.may_capture && !inferred.is_proven() {
            let moved = current_url.path() != previous_url.path();
            inferred.visible = visible_checks(
                &mut probe,
                &outcome.evidence,
                moved.then_some(&current_url),
                was_accepted,
            )
            .await;
            // A step captures only after its checks of the page.
            for check in inferred.visible.iter_mut().filter(|check| check["kind"] == "url") {
                let path = check["path"].as_str().unwrap_or_default().to_owned();
                let names = inferred.captures.keys();
                check["path"] =
                    names.fold(path, |path, it| path.replace(&placeholder(it), "*")).into();
            }
        }
        self.edits |= changes_record(&outcome.evidence);
        if let Some(name) = earlier_name(&outcome.evidence) {
            self.renamed = Some(name.replace(probe.variables.run_id(), &placeholder(RUN_ID)));
        }
        self.remember_result(&probe, &inferred, probe.address(&current_url));
        inferred
    }

    /// Returns the best check of what the server kept: a short one if any passes.
    async fn fresh_check(
        &self,
        probe: &mut StepProbe<'_>,
        write: Option<&StepWrite>,
    ) -> Option<Value> {
        if !self.repeats_values
            && let Some(saved) = probe.saved().await
        {
            return Some(saved);
        }
        let known =
            self.shown.iter().rev().take(MOST_TRIED).filter(|_| probe.marked_text().is_none());
        let mut checks: Vec<_> =
            known.map(|(text, _)| json!({ "kind": "deleted", "text": text })).collect();
        checks.extend(write.map(|write| self.persistence_checks(probe, write)).unwrap_or_default());
        checks.extend(self.fresh_page_checks(probe));
        probe.first_passing(checks).await
    }

    /// Returns the texts of the run's records that no step has removed, the oldest first.
    pub(super) fn records(&self) -> Vec<String> {
        let texts = self.shown.iter().map(|(text, _)| text.clone());
        texts.filter(|text| !self.edited.contains(text)).collect()
    }

    fn remember(&mut self, exchange: &Exchange) {
        if exchange.method != "GET" || exchange.stubbed || exchange.status != Some(200) {
            return;
        }
        if exchange.resource == Resource::Document {
            return move_to_end(&mut self.pages, exchange.url.clone());
        }
        let mut paths = Vec::new();
        collect_record_paths(&response_json(exchange), "$", &mut paths);
        for path in paths.into_iter().take(MOST_RECORD_PATHS).rev() {
            move_to_end(&mut self.reads, (exchange.url.clone(), path));
        }
    }

    fn remember_result(&mut self, probe: &StepProbe, inferred: &Inferred, address: Option<String>) {
        let renamed = self.renamed.take();
        let edits = std::mem::take(&mut self.edits);
        let Some(fresh) = &inferred.fresh else { return };
        let page = if fresh["kind"] == "fresh_page" { fresh["path"].as_str() } else { None };
        if let Some((marked_text, page)) = probe.marked_text().zip(page.or(address.as_deref())) {
            let text = probe.variables.expand(&marked_text).unwrap_or_default();
            let text = text.replace(probe.variables.run_id(), &placeholder(RUN_ID));
            let own = self.records();
            let is_own = own.iter().any(|it| *it == text || Some(it) == renamed.as_ref());
            let was_edited = renamed.as_ref().is_some_and(|it| self.edited.contains(it));
            if (edits || was_edited) && !is_own {
                self.edited.push(text.clone());
            }
            self.has_had_records = true;
            self.shown.retain(|(old, _)| Some(old) != renamed.as_ref());
            self.shown.push((text, page.into()));
        } else if let Some(gone) =
            fresh.pointer("/assertions/0/selector/text").or(fresh.get("text"))
        {
            self.shown.retain(|(text, _)| text != gone);
        }
    }

    fn infer_writes(&mut self, probe: &mut StepProbe, traffic: &Traffic, inferred: &mut Inferred) {
        let is_real = |write: &&Exchange| {
            judge::is_write(write)
                && !write.stubbed
                && write.status.is_some()
                && write.resource != Resource::Ping
        };
        let sent = traffic.exchanges.iter().filter(is_real);
        let writes: Vec<_> = sent
            .flat_map(|sent| checkable_writes(sent).into_iter().map(move |call| (call, sent)))
            .collect();
        let carries_input =
            |write: &Exchange| probe.template.input_parts(&payload_json(write), false).is_some();
        // Telemetry must rank last. It is a POST from a script, often to a third party, and carries
        // none of the step's input.
        let priority = |(write, _): &&(Exchange, &Exchange)| {
            let is_deliberate = method_of(write) != "POST" || write.resource == Resource::Document;
            // A page may follow its removal with a form that only leads to the next page.
            let route = judge::describe(write).to_lowercase();
            let removes = ["delete", "remove", "destroy"].iter().any(|word| route.contains(word));
            (carries_input(write), removes, is_deliberate, !write.foreign)
        };
        let Some((main, sent)) = writes.iter().max_by_key(priority) else { return };
        let mut check = network_check(probe, main, traffic);
        for (other, _) in writes.iter().filter(|(write, _)| carries_input(write)) {
            let other = network_check(probe, other, traffic);
            if route(&other) != route(&check)
                && !inferred.other_writes.iter().any(|known| route(known) == route(&other))
            {
                inferred.other_writes.push(other);
            }
        }
        if check.get("count").is_none()
            && let Some((path, key, id)) = created_id(&probe.template, main)
        {
            let text = id.as_str().map_or_else(|| id.to_string(), String::from);
            if self.may_capture && !main.url.path().split('/').any(|segment| segment == text) {
                let name = self.capture(probe, &main.url, id, &text);
                check["capture"] = json!({ name: path });
            }
            self.id_keys
                .extend(probe.template.capture_of(&text).map(|written| (written.into(), key)));
        }
        inferred.write = Some(StepWrite { exchange: main.clone(), sent: (*sent).clone(), check });
    }

    /// Names a new id after the last word of its URL: `/api/todos` gives `todo_id`.
    fn capture(&mut self, probe: &mut StepProbe, url: &Url, id: Value, text: &str) -> String {
        let is_noun = |word: &&str| {
            word.len() > 2
                && word.chars().all(|c| c.is_ascii_lowercase())
                && !["add", "new", "create", "graphql"].contains(word)
        };
        let noun = url.path().rsplit('/').find(is_noun).unwrap_or("record");
        let noun = noun.strip_suffix('s').unwrap_or(noun);
        let names =
            (1..).map(|n| if n == 1 { format!("{noun}_id") } else { format!("{noun}_id_{n}") });
        let name =
            names.into_iter().find(|name| probe.variables.get(name).is_none()).unwrap_or_default();
        probe.variables.capture(&name, id.clone());
        probe.template.add_capture(&name, text);
        self.captures.push((name.clone(), id));
        name
    }

    /// Captures a new record's id from the page's URL. A form often leads to the page of the record
    /// that it made, and the id is then nowhere else.
    fn capture_from_url(
        &mut self,
        probe: &mut StepProbe,
        write: &StepWrite,
        before: &Url,
        current_url: &Url,
        inferred: &mut Inferred,
    ) {
        let written = probe.template.path(current_url);
        let unknown: Vec<_> = written
            .split('/')
            .zip(current_url.path().split('/'))
            .filter(|(written, _)| *written == "*")
            .collect();
        let [(_, id)] = unknown[..] else { return };
        let was_there = [before, &write.exchange.url]
            .iter()
            .any(|url| url.path().split('/').any(|part| part == id));
        if self.may_capture && is_volatile(id) && !was_there {
            let name = self.capture(probe, &write.exchange.url, json!(id), id);
            let start = written.split('*').next().unwrap_or_default().replace('.', r"\.");
            inferred.captures.insert(name, json!({ "url": format!("{start}([^/?#]+)") }));
        }
    }

    fn persistence_checks(&self, probe: &StepProbe, write: &StepWrite) -> Vec<Value> {
        let template = &probe.template;
        let exchange = &write.exchange;
        let created = created_id(template, exchange).and_then(|(_, _, id)| {
            template.capture_of(&id.as_str().map_or_else(|| id.to_string(), String::from))
        });
        let addressed =
            exchange.url.path().rsplit('/').find_map(|segment| template.capture_of(segment));
        let id = created.or(addressed).map(|written| {
            let known = self.id_keys.iter().rev().find(|(known, _)| known == written);
            (known.map_or("id", |(_, key)| key).to_owned(), json!(written))
        });
        let response = response_json(exchange);
        let echoed = find_record(template, &response, "$")
            .and_then(|(_, record)| template.input_fields(record, false));
        let payload = payload_json(exchange);
        let sent = find_record(template, &payload, "$").map_or(&payload, |(_, record)| record);
        let is_new = method_of(exchange) == "POST";
        let fields = [template.input_fields(sent, !is_new), echoed].into_iter().flatten();
        let wanted: Vec<_> = match (&id, method_of(exchange).as_str()) {
            (Some(id), "DELETE") => vec![(Map::from_iter([id.clone()]), true)],
            // Without an id or the run id, an older record could pass the check.
            (None, _) if probe.marked_text().is_none() => Vec::new(),
            _ => fields
                .map(|fields| (id.clone().into_iter().chain(fields).collect(), false))
                .collect(),
        };
        let mut checks = Vec::new();
        let reads = self.reads.iter().rev().take(MOST_TRIED);
        for ((url, records_path), (contains, absent)) in
            reads.flat_map(|read| wanted.iter().map(move |one| (read, one)))
        {
            // An unrelated list lacks the record too, so it would prove nothing.
            if *absent && !exchange.url.path().starts_with(url.path()) {
                continue;
            }
            let Some(path) = template.address(url) else { continue };
            let origin = (url.origin() != probe.origin).then(|| url.origin().ascii_serialization());
            checks.push(without_blanks(json!({
                "kind": "persistence",
                "origin": origin,
                "path": path,
                "records_path": (records_path != "$").then_some(records_path),
                "contains": contains,
                "absent": absent.then_some(true),
            })));
        }
        checks
    }

    fn fresh_page_checks(&self, probe: &StepProbe) -> Vec<Value> {
        let check = |path: &str, kind: &str, text: &str| json!({ "kind": "fresh_page", "path": path, "assertions": [{ "kind": kind, "selector": { "text": text } }] });
        let Some(marked_text) = probe.marked_text() else {
            return self
                .shown
                .iter()
                .rev()
                .take(MOST_TRIED)
                .map(|(text, page)| check(page, "hidden", text))
                .collect();
        };
        let pages: IndexSet<_> =
            self.pages.iter().rev().filter_map(|url| probe.address(url)).collect();
        pages.iter().take(MOST_TRIED).map(|page| check(page, "visible", &marked_text)).collect()
    }
}

/// Returns checks of what the step changed on the page. `moved_to` is the address that it led to.
async fn visible_checks(
    probe: &mut StepProbe<'_>,
    evidence: &StepEvidence,
    moved_to: Option<&Url>,
    has_saved: bool,
) -> Vec<Value> {
    let mut checks = Vec::new();
    if let Some(url) = moved_to {
        let is_foreign = probe.run.contract().app_origins.is_foreign(url);
        let origin = is_foreign.then(|| url.origin().ascii_serialization());
        let path = probe.template.path(url);
        checks.push(without_blanks(json!({ "kind": "url", "path": path, "origin": origin })));
    }
    let visible = |text: String| json!({ "kind": "visible", "selector": { "text": text } });
    let stable = |texts: &[String]| -> Vec<String> {
        let short = texts
            .iter()
            .filter(|text| text.len() < LONGEST_TEXT && text.contains(char::is_alphabetic));
        short.filter_map(|text| probe.template.text(text)).collect()
    };
    let (texts, messages) = (stable(&evidence.new_texts), stable(&evidence.new_messages));
    let is_own = |text: &&String| text.contains(&placeholder(RUN_ID));
    let mut candidates: Vec<_> =
        texts.iter().chain(&messages).filter(is_own).cloned().map(visible).collect();
    // A toast may be about anything, so one counts only as the answer to a step that saved nothing.
    if !has_saved && checks.is_empty() {
        let alert = |text: &String| json!({ "kind": "text", "selector": { "role": "alert" }, "contains": text });
        candidates.extend(messages.iter().map(alert));
        candidates.extend(texts.into_iter().chain(messages).map(visible));
    }
    checks.extend(probe.first_passing(candidates).await);
    checks
}

fn move_to_end<T: std::hash::Hash + Eq>(set: &mut IndexSet<T>, item: T) {
    set.shift_remove(&item);
    set.insert(item);
}
