//! Works out, from what a step did, the assertions that would show it working.
//!
//! Evidence only proposes a check. Each is then tried for real, and kept only if it holds.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use url::Url;

use super::template::{Template, is_volatile, placeholder};
use crate::qa::contract::{Check, JsonPath, RUN_ID, Step, Variables};
use crate::qa::judge::{self, Judgement, Outcome, payload_json, response_json};
use crate::qa::model::evidence::{Exchange, Resource, Traffic};
use crate::qa::run::{ScenarioRun, StepEvidence, StepOutcome};

const ID_KEYS: [&str; 7] = ["id", "uuid", "_id", "pk", "number", "key", "slug"];
/// How many of the latest reads, and of the latest pages, are tried for a record.
const MOST_TRIED: usize = 6;

/// What one step could assert, each as a contract would write it.
#[derive(Debug, Default)]
pub(crate) struct Inferred {
    /// The write that the step was about.
    pub write: Option<Write>,
    /// Checks of its other writes that carried its input.
    pub other_writes: Vec<Value>,
    /// What a person could see afterwards.
    pub visible: Vec<Value>,
    /// Ids to read from the URL, for the step's `capture`.
    pub captures: Map<String, Value>,
    /// A fresh read that shows the write's effect.
    pub fresh: Option<Value>,
}

#[derive(Debug, Clone)]
pub(crate) struct Write {
    /// The call that wrote, which may be one of several in a batch.
    pub exchange: Exchange,
    /// The request that carried it.
    pub sent: Exchange,
    /// Its `network` assertion.
    pub check: Value,
    /// The texts that the step entered, those with the run id first.
    pub entered: Vec<String>,
}

/// Follows a journey from step to step.
#[derive(Default)]
pub(crate) struct Observer {
    /// Whether checks may capture ids, and so depend on each other.
    may_capture: bool,
    captures: Vec<(String, Value)>,
    /// The field of a record that each captured id came from, by placeholder.
    id_keys: Vec<(String, String)>,
    /// The JSON that the app has read, with a path to each place where records may be.
    reads: IndexSet<(Url, String)>,
    pages: IndexSet<Url>,
    /// Texts of this run that a page showed, each with that page's address.
    shown: Vec<(String, String)>,
    messages: Vec<String>,
}

/// One step's evidence, and the page to try checks on.
struct Scene<'s> {
    run: &'s mut ScenarioRun,
    step: &'s Step,
    variables: Variables,
    template: Template,
    origin: url::Origin,
}

impl Scene<'_> {
    async fn judge(&mut self, check: &Value) -> Option<Judgement> {
        let check = Check::of(&serde_json::from_value(check.clone()).ok()?);
        let judged = self.run.check(&self.step.role, &check, &self.variables).await.ok();
        judged.filter(|judged| judged.outcome == Outcome::Passed)
    }

    async fn first_that_holds(&mut self, checks: Vec<Value>) -> Option<Value> {
        for check in checks {
            if self.judge(&check).await.is_some() {
                return Some(check);
            }
        }
        None
    }

    /// The entered text that is this run's alone, as it is written.
    fn mark(&self) -> Option<String> {
        let (typed, written) = self.template.entered().first()?;
        self.template.is_marked(typed).then(|| written.clone())
    }

    fn address(&self, url: &Url) -> Option<String> {
        self.template.address(url).filter(|_| url.origin() == self.origin)
    }
}

impl Observer {
    pub(super) fn capturing() -> Self {
        Self { may_capture: true, ..Self::default() }
    }

    /// Call this after each step of a run that keeps evidence, before the next begins.
    pub(crate) async fn after(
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
        let template = Template::new(step, &variables, &typed, run.redactor().clone());
        let origin = run.contract().start_url.origin();
        let mut scene = Scene { run, step, variables, template, origin };

        let came_from =
            self.pages.last().cloned().unwrap_or_else(|| scene.run.contract().start_url.clone());
        traffic
            .exchanges
            .iter()
            .chain(&reads.exchanges)
            .for_each(|exchange| self.remember(exchange));
        let here = scene.run.page_address(&step.role).await.unwrap_or_else(|_| came_from.clone());
        move_to_end(&mut self.pages, here.clone());

        let mut inferred = Inferred::default();
        self.infer_writes(&mut scene, &traffic, &mut inferred);
        if let Some(write) = inferred.write.clone() {
            self.capture_from_url(&mut scene, &write, &came_from, &here, &mut inferred);
            if write.exchange.status.is_some_and(|status| status < 400) {
                let checks =
                    [self.persistence_checks(&scene, &write), self.fresh_page_checks(&scene)];
                inferred.fresh = scene.first_that_holds(checks.concat()).await;
            }
        }
        if self.may_capture {
            let moved = here.path() != came_from.path();
            inferred.visible =
                self.visible_checks(&mut scene, &here, moved, inferred.write.is_some()).await;
        }
        self.remember_result(&scene, &inferred, scene.address(&here));
        inferred
    }

    fn remember(&mut self, exchange: &Exchange) {
        if exchange.method != "GET" || exchange.stubbed || exchange.status != Some(200) {
            return;
        }
        if exchange.resource == Resource::Document {
            return move_to_end(&mut self.pages, exchange.url.clone());
        }
        let mut paths = Vec::new();
        record_paths(&response_json(exchange), "$", &mut paths);
        for path in paths.into_iter().take(MOST_TRIED).rev() {
            move_to_end(&mut self.reads, (exchange.url.clone(), path));
        }
    }

    fn remember_result(&mut self, scene: &Scene, inferred: &Inferred, address: Option<String>) {
        let Some(fresh) = &inferred.fresh else { return };
        let page = fresh["path"].as_str().filter(|_| fresh["kind"] == "fresh_page");
        if let Some((mark, page)) = scene.mark().zip(page.or(address.as_deref())) {
            let text = scene.variables.expand(&mark).unwrap_or_default();
            self.shown
                .push((text.replace(scene.variables.run_id(), &placeholder(RUN_ID)), page.into()));
        } else if let Some(gone) = fresh.pointer("/assertions/0/selector/text") {
            self.shown.retain(|(text, _)| text != gone);
        }
    }

    fn infer_writes(&mut self, scene: &mut Scene, traffic: &Traffic, inferred: &mut Inferred) {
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
            |write: &Exchange| scene.template.own_parts(&payload_json(write), false).is_some();
        // Telemetry is a POST from a script, often to a third party, with none of the step's input.
        let weight = |(write, _): &&(Exchange, &Exchange)| {
            let is_deliberate = method_of(write) != "POST" || write.resource == Resource::Document;
            (carries_input(write), is_deliberate, !write.foreign)
        };
        let Some((main, sent)) = writes.iter().max_by_key(weight) else { return };
        let mut check = network_check(scene, main, traffic);
        for (other, _) in writes.iter().filter(|(write, _)| carries_input(write)) {
            let other = network_check(scene, other, traffic);
            if route(&other) != route(&check)
                && !inferred.other_writes.iter().any(|known| route(known) == route(&other))
            {
                inferred.other_writes.push(other);
            }
        }
        if let Some((path, key, id)) =
            created_id(&scene.template, main).filter(|_| check.get("count").is_none())
        {
            let text = id.as_str().map_or_else(|| id.to_string(), String::from);
            if self.may_capture && !main.url.path().split('/').any(|segment| segment == text) {
                let name = self.capture(scene, &main.url, id, &text);
                check["capture"] = json!({ name: path });
            }
            self.id_keys
                .extend(scene.template.capture_of(&text).map(|written| (written.into(), key)));
        }
        let entered = scene.template.entered().iter().map(|(typed, _)| typed.clone()).collect();
        inferred.write =
            Some(Write { exchange: main.clone(), sent: (*sent).clone(), check, entered });
    }

    /// Names a new id after the last word of its URL: `/api/todos` gives `todo_id`.
    fn capture(&mut self, scene: &mut Scene, url: &Url, id: Value, text: &str) -> String {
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
            names.into_iter().find(|name| scene.variables.get(name).is_none()).unwrap_or_default();
        scene.variables.capture(&name, id.clone());
        scene.template.add_capture(&name, text);
        self.captures.push((name.clone(), id));
        name
    }

    /// A form often answers with the page of what it made, whose id is then only in the URL.
    fn capture_from_url(
        &mut self,
        scene: &mut Scene,
        write: &Write,
        before: &Url,
        here: &Url,
        inferred: &mut Inferred,
    ) {
        let written = scene.template.path(here);
        let unknown: Vec<_> = written
            .split('/')
            .zip(here.path().split('/'))
            .filter(|(written, _)| *written == "*")
            .collect();
        let [(_, id)] = unknown[..] else { return };
        let was_there = [before, &write.exchange.url]
            .iter()
            .any(|url| url.path().split('/').any(|part| part == id));
        if self.may_capture && is_volatile(id) && !was_there {
            let name = self.capture(scene, &write.exchange.url, json!(id), id);
            let start = written.split('*').next().unwrap_or_default().replace('.', r"\.");
            inferred.captures.insert(name, json!({ "url": format!("{start}([^/?#]+)") }));
        }
    }

    fn persistence_checks(&self, scene: &Scene, write: &Write) -> Vec<Value> {
        let (template, exchange) = (&scene.template, &write.exchange);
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
        let echoed = record_in(template, &response, "$")
            .and_then(|(_, record)| template.own_fields(record, false));
        let payload = payload_json(exchange);
        let sent = record_in(template, &payload, "$").map_or(&payload, |(_, record)| record);
        let is_new = method_of(exchange) == "POST";
        let fields = [template.own_fields(sent, !is_new), echoed].into_iter().flatten();
        let wanted: Vec<_> = match (&id, method_of(exchange).as_str()) {
            (Some(id), "DELETE") => vec![(Map::from_iter([id.clone()]), true)],
            // Without an id or the run id, an older record could stand in for this one.
            (None, _) if scene.mark().is_none() => Vec::new(),
            _ => fields
                .map(|fields| (id.clone().into_iter().chain(fields).collect(), false))
                .collect(),
        };
        let mut checks = Vec::new();
        let reads = self.reads.iter().rev().take(MOST_TRIED);
        for ((url, records_path), (contains, absent)) in
            reads.flat_map(|read| wanted.iter().map(move |one| (read, one)))
        {
            // Any other list lacks the record too.
            if *absent && !exchange.url.path().starts_with(url.path()) {
                continue;
            }
            let Some(path) = template.address(url) else { continue };
            let origin = (url.origin() != scene.origin).then(|| url.origin().ascii_serialization());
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

    fn fresh_page_checks(&self, scene: &Scene) -> Vec<Value> {
        let check = |path: &str, kind: &str, text: &str| json!({ "kind": "fresh_page", "path": path, "assertions": [{ "kind": kind, "selector": { "text": text } }] });
        let Some(mark) = scene.mark() else {
            return self
                .shown
                .iter()
                .rev()
                .take(MOST_TRIED)
                .map(|(text, page)| check(page, "hidden", text))
                .collect();
        };
        let pages: IndexSet<_> =
            self.pages.iter().rev().filter_map(|url| scene.address(url)).collect();
        pages.iter().take(MOST_TRIED).map(|page| check(page, "visible", &mark)).collect()
    }

    async fn visible_checks(
        &mut self,
        scene: &mut Scene<'_>,
        here: &Url,
        moved: bool,
        wrote: bool,
    ) -> Vec<Value> {
        let is_foreign = scene.run.contract().app_origins.is_foreign(here);
        let origin = is_foreign.then(|| here.origin().ascii_serialization());
        let path = scene.template.path(here);
        let url = without_blanks(json!({ "kind": "url", "path": path, "origin": origin }));
        let mut checks: Vec<_> = moved.then(|| url.clone()).into_iter().collect();
        let by_text =
            |kind: &str, text: &str| json!({ "kind": kind, "selector": { "text": text } });
        let on_this_page =
            self.shown.iter().filter(|(_, page)| scene.address(here).as_ref() == Some(page));
        let outcomes = match scene.mark() {
            Some(mark) => vec![by_text("visible", &mark)],
            None if wrote => on_this_page.rev().map(|(text, _)| by_text("hidden", text)).collect(),
            None => Vec::new(),
        };
        checks.extend(scene.first_that_holds(outcomes).await);
        let earlier = std::mem::take(&mut self.messages);
        for role in ["status", "alert"] {
            let selector = json!({ "role": role });
            let any = json!({ "kind": "text", "selector": selector, "matches": "." });
            let seen = scene
                .judge(&any)
                .await
                .and_then(|judged| scene.template.text(judged.observed.as_str()?));
            if let Some(text) = seen {
                let check = json!({ "kind": "text", "selector": selector, "expected": text });
                checks.extend((!earlier.contains(&text)).then_some(check));
                self.messages.push(text);
            }
        }
        if checks.is_empty() && !wrote {
            let dialog = json!({ "kind": "visible", "selector": { "role": "dialog" } });
            checks.push(scene.first_that_holds(vec![dialog]).await.unwrap_or(url));
        }
        checks
    }
}

fn move_to_end<T: std::hash::Hash + Eq>(set: &mut IndexSet<T>, item: T) {
    set.shift_remove(&item);
    set.insert(item);
}

pub(super) fn without_blanks(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null() && *field != json!({}));
    }
    value
}

/// The writes in a request, as checks can name them. A policy goes by what is sent, so a call
/// with another method or folder than its request is checked as that request.
fn checkable_writes(sent: &Exchange) -> Vec<Exchange> {
    let folder = |exchange: &Exchange| exchange.url.join(".").ok();
    let writes = judge::writes_in(sent);
    match writes.iter().all(|call| call.method == sent.method && folder(call) == folder(sent)) {
        true => writes,
        false => vec![sent.clone()],
    }
}

/// The method that the server takes a write for.
fn method_of(write: &Exchange) -> String {
    match &judge::writes_in(write)[..] {
        [only] => only.method.clone(),
        _ => write.method.clone(),
    }
}

fn route(check: &Value) -> [&Value; 4] {
    [&check["origin"], &check["method"], &check["path"], &check["graphql"]]
}

/// The fullest `network` assertion on this write that the step's traffic bears out.
fn network_check(scene: &Scene, write: &Exchange, traffic: &Traffic) -> Value {
    let mut check = without_blanks(json!({
        "kind": "network",
        "method": write.method,
        "path": scene.template.path(&write.url),
        "origin": write.foreign.then(|| write.url.origin().ascii_serialization()),
        "graphql": judge::graphql_name(write),
        "expected_status": write.status,
    }));
    let judge = |check: &Value| {
        let check = Check::of(&serde_json::from_value(check.clone()).ok()?);
        Some(judge::traffic(check.as_traffic()?, &scene.variables, traffic))
    };
    let repeats = judge(&check).map(|judged| judged.observed["requests"].clone());
    let flags = method_of(write) != "POST";
    let details = [
        ("count", repeats.unwrap_or_default()),
        ("payload_contains", json!(scene.template.own_parts(&payload_json(write), flags))),
        ("response_contains", json!(scene.template.own_parts(&response_json(write), false))),
    ];
    for (field, detail) in details.into_iter().filter(|(_, detail)| !detail.is_null()) {
        let mut fuller = check.clone();
        fuller[field] = detail;
        if judge(&fuller).is_some_and(|judged| judged.outcome == Outcome::Passed) {
            check = fuller;
        }
    }
    check
}

/// The outermost object that has an entered text as a field of its own, and its path.
fn record_in<'v>(template: &Template, value: &'v Value, path: &str) -> Option<(String, &'v Value)> {
    if let Value::Array(items) = value {
        let mut items = items.iter().enumerate();
        return items.find_map(|(at, item)| record_in(template, item, &format!("{path}[{at}]")));
    }
    let fields = value.as_object()?;
    let is_entered = |field: &Value| template.entered().iter().any(|(typed, _)| field == typed);
    if fields.values().any(is_entered) {
        return Some((path.to_owned(), value));
    }
    // A list inside an answer is likely to hold older records too.
    let mut inner = fields.iter().filter(|(_, inner)| inner.is_object());
    inner.find_map(|(key, inner)| record_in(template, inner, &JsonPath::child(path, key)))
}

/// The path, key and value of the id in the reply to a successful POST.
fn created_id(template: &Template, write: &Exchange) -> Option<(String, String, Value)> {
    let response = response_json(write);
    let (path, record) = record_in(template, &response, "$").unwrap_or(("$".into(), &response));
    let is_id =
        |key: &&str| record[key].is_u64() || record[key].as_str().is_some_and(|id| !id.is_empty());
    let key = ID_KEYS
        .into_iter()
        .find(is_id)
        .filter(|_| method_of(write) == "POST" && write.status < Some(300))?;
    Some((JsonPath::child(&path, key), key.to_owned(), record[key].clone()))
}

/// Where a response has a list that could hold records, or one record with an id.
fn record_paths(value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::Array(items) if items.iter().all(Value::is_object) => found.push(path.into()),
        Value::Object(fields) if found.len() < MOST_TRIED => {
            found.extend(ID_KEYS.iter().any(|key| fields.contains_key(*key)).then(|| path.into()));
            fields
                .iter()
                .for_each(|(key, inner)| record_paths(inner, &JsonPath::child(path, key), found));
        }
        _ => {}
    }
}
