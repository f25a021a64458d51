//! The steps so far: those that have ended, with their checks, and the actions of the open one.

use std::sync::Arc;

use serde_json::{Value, json};
use url::Url;

use super::checks::{closing_checks, describe_check, download_checks, first_passing};
use super::edits::is_in_record;
use super::performer::Performer;
use super::recorded::{Recorded, generalized};
use super::sentences::Writer;
use crate::qa::commands::draft::{Drafter, is_volatile, to_yaml_line, without_blanks};
use crate::qa::contract::{DialogAnswer, Limits, Step};
use crate::qa::model::action::Operation;
use crate::qa::model::observation::{Control, Observation};
use crate::support::redact::{REDACTED, Redactor};
use crate::support::text::shorten;

pub(super) const UNNAMED: &str = "A recording";
const SECONDS_PER_STEP: usize = 20;
const LONGEST_NAME: usize = 60;

/// What has ended. A copy is kept before each change, so that it can be undone.
#[derive(Clone)]
struct Written {
    drafter: Drafter,
    /// Each step as the toolbar shows it.
    shown: Vec<Value>,
    /// The addresses that a replay goes through. It stands at the last.
    addresses: Vec<String>,
    name: Name,
    /// The checks for the latest step, in case it is the last and has none.
    last_resort: Vec<Value>,
    actions: u32,
}

/// The contract is named after its first step that wrote, or else its last.
#[derive(Clone)]
struct Name {
    text: String,
    is_final: bool,
}

pub(super) struct Journey {
    written: Written,
    earlier: Vec<Written>,
    pub open: Vec<Recorded>,
    /// The `url` of the open step.
    url: Option<String>,
    /// The page may not be where the steps lead, because of an undo or the browser's own buttons.
    is_adrift: bool,
    start: Url,
    run_id: String,
    redactor: Redactor,
}

impl Journey {
    pub(super) fn new(performer: &Performer, page: &Observation) -> Self {
        let contract = performer.run.contract();
        Self {
            written: Written {
                drafter: Drafter::new(contract),
                shown: Vec::new(),
                addresses: vec![page.url.clone()],
                name: Name { text: UNNAMED.to_owned(), is_final: false },
                last_resort: Vec::new(),
                actions: 0,
            },
            earlier: Vec::new(),
            open: Vec::new(),
            url: None,
            is_adrift: false,
            start: contract.start_url.clone(),
            run_id: performer.run_id().to_owned(),
            redactor: performer.run.redactor().clone(),
        }
    }

    fn writer(&self) -> Writer<'_> {
        Writer { run_id: &self.run_id }
    }

    pub(super) fn drafter(&mut self) -> &mut Drafter {
        &mut self.written.drafter
    }

    /// Returns the address at which the open step began.
    pub(super) fn address(&self) -> &str {
        let first = self.open.first().map(|action| &action.page.url);
        first.or(self.written.addresses.last()).map_or("", String::as_str)
    }

    /// Adds an action to the open step. Returns false if neither a goal nor a selector names it.
    pub(super) fn push(&mut self, mut action: Recorded) -> bool {
        self.catch_up_with(&action.page);
        self.writer().name(&mut action);
        let is_named = !self.writer().steps(std::slice::from_ref(&action)).is_empty();
        self.open.extend(is_named.then_some(action));
        is_named
    }

    /// Gives the open step a `url`, if a replay would not be on this page.
    fn catch_up_with(&mut self, page: &Observation) {
        if std::mem::take(&mut self.is_adrift) && page.url != self.address() {
            let address = without_credentials(&page.url);
            let path = address.strip_prefix(&self.start.origin().ascii_serialization());
            let path = path.filter(|path| path.starts_with('/')).unwrap_or(&address);
            self.url = Some(self.redactor.text(&generalized(path, &self.run_id)));
            self.written.addresses.push(page.url.clone());
        }
    }

    /// Notes that the person has gone from `before` to `page` with the browser's own controls.
    pub(super) fn note_move(
        &mut self,
        is_history: bool,
        before: Arc<Observation>,
        page: &Observation,
    ) {
        let addresses = &mut self.written.addresses;
        let is_back = matches!(&addresses[..], [.., previous, _] if *previous == page.url);
        if is_history && is_back && !self.is_adrift && self.url.is_none() {
            addresses.pop();
            self.open.push(Recorded::new(Operation::Back, before, None));
        } else {
            // Even the same address must be loaded again.
            addresses.push(String::new());
            self.is_adrift = true;
        }
    }

    /// Ends the open step, which has led to `page`. With `infers`, that page is still there to check.
    pub(super) async fn end_step(
        &mut self,
        performer: &mut Performer,
        page: &Observation,
        infers: bool,
    ) {
        let has_written = performer.has_written();
        let outcome = performer.end_step().filter(|_| infers || has_written);
        let mut steps = self.writer().steps(&self.open);
        let Some(first) = steps.first_mut() else { return self.open.clear() };
        first.url = self.url.take();
        self.earlier.push(self.written.clone());
        let actions = std::mem::take(&mut self.open);
        self.written.last_resort = closing_checks(&actions, page, &self.run_id);
        self.written.actions += actions.len() as u32;
        let Written { drafter, shown, addresses, name, .. } = &mut self.written;
        let signs_in = steps.iter().map(|step| step.secrets.len()).sum::<usize>() == 1;
        if !name.is_final {
            *name =
                Name { text: name_of(&actions, &self.run_id), is_final: has_written && !signs_in };
        }
        for (index, step) in steps.iter().enumerate() {
            // If time runs out while the checks are sought, the step must still be there.
            let mut checked = drafter.clone();
            drafter.add_unchecked(step, performer.run.redactor());
            shown.push(shown_step(step));
            if let Some(outcome) = outcome.as_ref().filter(|_| index + 1 == steps.len()) {
                let has_values = actions.iter().any(has_value);
                checked.set_repeats_values(
                    has_values && !is_about_own_record(&steps, &actions, &self.run_id),
                );
                if actions.iter().any(is_in_record) {
                    checked.note_edit();
                }
                Box::pin(checked.add(&mut performer.run, step, outcome)).await;
                checked.add_checks(download_checks(&outcome.evidence.traffic, &self.run_id));
                if actions.last().is_some_and(|it| matches!(it.operation, Operation::Type(_))) {
                    // How often a page saves as someone types depends on their pace.
                    checked.forget_counts();
                }
                *drafter = checked;
                show_checks(shown, drafter);
            }
        }
        performer.ended_steps = shown.len();
        note_doubts(drafter, &steps);
        for trouble in performer.troubles.drain(..) {
            drafter.note_on_step(&format!("a replay may stop here, because {}", trouble.reason));
        }
        if addresses.last() != Some(&page.url) {
            addresses.push(page.url.clone());
        }
    }

    /// Ends the last step, which must have a check. Without `is_open`, the page has gone.
    pub(super) async fn end(
        &mut self,
        performer: &mut Performer,
        page: &Observation,
        is_open: bool,
    ) {
        self.end_step(performer, page, is_open).await;
        let candidates = std::mem::take(&mut self.written.last_resort);
        if !candidates.is_empty() && self.written.drafter.latest_checks().is_empty() {
            let check = match is_open {
                true => first_passing(performer, candidates).await,
                false => candidates.into_iter().next(),
            };
            self.written.drafter.add_checks(check.into_iter().collect());
        }
    }

    /// Adds a check that the person pointed at. No step may be open.
    pub(super) fn add_check(&mut self, check: Value, page: &Observation, performer: &Performer) {
        self.earlier.push(self.written.clone());
        self.catch_up_with(page);
        let Written { drafter, shown, .. } = &mut self.written;
        if self.url.is_some() || shown.is_empty() {
            let step = Step { url: self.url.take(), ..Step::default() };
            drafter.add_unchecked(&step, performer.run.redactor());
            shown.push(shown_step(&step));
            note_doubts(drafter, &[step]);
        }
        drafter.add_checks(vec![check]);
        show_checks(shown, drafter);
    }

    /// Takes back the latest action of the open step, or else the latest step or check.
    pub(super) fn undo(&mut self) {
        if self.open.pop().is_none()
            && let Some(earlier) = self.earlier.pop()
        {
            self.written = earlier;
            (self.url, self.is_adrift) = (None, true);
        }
    }

    pub(super) fn can_undo(&self) -> bool {
        !self.open.is_empty() || !self.earlier.is_empty()
    }

    pub(super) fn shown_steps(&self) -> Vec<Value> {
        let mut open = self.writer().steps(&self.open);
        open.first_mut().into_iter().for_each(|first| first.url.clone_from(&self.url));
        let open = open.iter().map(|step| {
            let mut shown = shown_step(step);
            shown["isOpen"] = true.into();
            shown
        });
        self.written.shown.iter().cloned().chain(open).collect()
    }

    /// Returns the draft, and a name for it if it has a step.
    pub(super) fn into_draft(self) -> (Drafter, Option<String>) {
        let Written { mut drafter, shown, name, actions, .. } = self.written;
        drafter.set_limits(limits_for(shown.len(), actions));
        (drafter, (!shown.is_empty()).then(|| self.redactor.text(&name.text)))
    }
}

fn without_credentials(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return address.to_owned() };
    // These fail only for URLs that cannot hold credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}

/// Returns the limits that a long journey needs beyond the usual ones.
fn limits_for(steps: usize, actions: u32) -> Value {
    let usual = Limits::default();
    let (actions, seconds) = (2 * actions, SECONDS_PER_STEP * steps);
    without_blanks(json!({
        "max_actions": (actions > usual.max_actions).then_some(actions),
        "max_seconds": (seconds as f64 > usual.max_seconds.0).then_some(seconds),
    }))
}

fn has_value(action: &Recorded) -> bool {
    action.operation.entry().is_some()
        || matches!(action.operation, Operation::Check(_))
        || matches!(action.dialog, Some(DialogAnswer::Text(_)))
        || !action.files.is_empty()
}

/// Returns true if the steps name a record of this run, or were made on its page or in its form.
fn is_about_own_record(steps: &[Step], actions: &[Recorded], run_id: &str) -> bool {
    let is_own = |page: &Observation| {
        let values = page.controls.iter().flat_map(|it| &it.field).map(|field| &field.value);
        let mut texts = values.chain(&page.headings).chain([&page.url, &page.title]);
        texts.any(|text| text.contains(run_id))
    };
    json!(steps).to_string().contains(&generalized(run_id, run_id))
        || actions.iter().any(|action| is_own(&action.page))
}

/// Names a step by the title of its page and its last button, such as "Add group: Save".
fn name_of(actions: &[Recorded], run_id: &str) -> String {
    let Some(last) = actions.last() else { return String::new() };
    let field = actions.iter().rev().find_map(Recorded::control);
    let submits =
        |it: &&Control| it.submits && Some(it.form_id) == field.map(|field| field.form_id);
    let button =
        field.filter(|it| it.field.is_none()).or_else(|| last.page.controls.iter().find(submits));
    let title = last
        .page
        .title
        .split(['|', '·', '•'])
        .next()
        .and_then(|it| it.split(" - ").next())
        .map(str::trim);
    let parts = [title, button.or(field).and_then(Control::label)].into_iter().flatten();
    let parts = parts.filter(|it| !it.is_empty() && !it.contains(run_id) && !it.contains("{{"));
    let mut parts: Vec<_> = parts.map(|it| shorten(it, LONGEST_NAME)).collect();
    parts.dedup();
    if parts.is_empty() { UNNAMED.to_owned() } else { parts.join(": ") }
}

/// Notes what may keep the steps from being replayed as they are.
fn note_doubts(drafter: &mut Drafter, steps: &[Step]) {
    let mut parts =
        steps.iter().flat_map(|step| &step.url).flat_map(|url| url.split(['/', '=', '&']));
    if parts.any(|part| !part.contains([':', '.']) && is_volatile(part)) {
        drafter.note_on_step("its `url` has an id, which may be another in the next run");
    }
    if steps.iter().any(|step| json!([step.url, step.dialog]).to_string().contains(REDACTED)) {
        drafter.note_on_step(&format!(
            "a secret in its `url` or `dialog` became {REDACTED}; mend that before a run"
        ));
    }
    let texts = || steps.iter().flat_map(|step| step.fixtures.values());
    if texts().any(|text| text.replace("{{run_id}}", "").contains("{{")) {
        drafter.note_on_step("a text has `{{`, which a run takes for a placeholder");
    }
    for variable in steps.iter().flat_map(|step| step.secrets.values()) {
        drafter.note(format!("set {} in the environment before a run", variable.variable()));
    }
}

fn show_checks(shown: &mut [Value], drafter: &Drafter) {
    if let Some(step) = shown.last_mut() {
        step["checks"] = drafter.latest_checks().iter().map(describe_check).collect();
    }
}

fn shown_step(step: &Step) -> Value {
    let actions = step.actions.iter().map(|it| to_yaml_line(&without_blanks(json!(it))));
    let values = (step.fixtures.iter().map(|(key, text)| [key.clone(), text.clone()]))
        .chain(step.secrets.iter().map(|(key, it)| [key.clone(), format!("${}", it.variable())]))
        .chain(step.files.iter().map(|(key, files)| [key.clone(), files.paths().join(", ")]))
        .chain(step.dialog.iter().map(|it| ["dialog".to_owned(), to_yaml_line(&json!(it))]));
    json!({
        "url": step.url,
        "goal": step.goal,
        "actions": actions.collect::<Vec<_>>(),
        "values": values.collect::<Vec<_>>(),
        "checks": [],
    })
}
