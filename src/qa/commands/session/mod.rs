//! A live session: an agent opens a page, acts, looks and checks, and saves that as a contract.
//!
//! Every act and check is a step of one interactive run, so it meets the guards and the rules of
//! evidence that a contract's step does. The MCP server and the coding agent both call this.

pub(crate) mod arguments;
mod browser;
mod inputs;
mod journey;
mod records;
mod replies;
mod saving;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use url::Url;

use self::arguments::{Act, Check, Look, Open, Save};
use self::browser::LiveRun;
use self::journey::Journey;
use self::replies::EarlierInput;
use self::steps::{GivenStep, RUN_ID_PLACEHOLDER, StepReader};
use super::outline::{Lines, Outline, Seen, clip, observe_when_drawn, quote};
use crate::qa::contract::{Contract, Scenario, Step, Variables};
use crate::qa::model::stop::Stop;
use crate::qa::run::{Listener, Settings};
use crate::support::deadline::Deadline;
use crate::support::redact::Redactor;
use crate::support::text::printable;

/// The reply to an act or a check has at most this many bytes.
const LONGEST_REPLY: usize = 1950;
const LONGEST_CONTRACT: usize = 6000;
pub(crate) const NO_SESSION: &str = "no session is open; call open first";
/// Why a session ends when the next is opened.
pub(crate) const REPLACED: &str = "open was called again";

/// What a session is opened in.
pub(crate) struct Setup<'a> {
    pub settings: &'a Settings,
    /// The project's folder, which the paths in arguments are relative to. The caller decides which
    /// of them an agent may use.
    pub root: &'a Path,
    pub progress: Option<Listener>,
    /// The session ends with it.
    pub lifetime: &'a Deadline,
}

/// It is redacted.
pub(crate) struct Reply {
    pub text: String,
    /// A PNG.
    pub picture: Option<Vec<u8>>,
    #[cfg_attr(not(feature = "harness"), expect(dead_code, reason = "MCP has only the text"))]
    pub has_gone_well: bool,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, picture: None, has_gone_well: true }
    }
}

/// A contract for the caller to write, and the reply to give once it has.
pub(crate) struct Saved {
    pub text: String,
    pub reply: Reply,
}

pub(crate) struct Session {
    /// The run, or why it has ended. The journey can still be saved then.
    live: Result<LiveRun, String>,
    lifetime: Deadline,
    redactor: Redactor,
    reader: StepReader,
    variables: Variables,
    journey: Journey,
    /// The whole page, as the agent last saw it.
    seen: Seen,
    /// How many acts and checks there have been.
    calls: usize,
    /// What the run has said at its end.
    last_words: Vec<(&'static str, String)>,
}

impl Session {
    pub(crate) async fn open(
        open: Open,
        setup: Setup<'_>,
        call: &Deadline,
    ) -> Result<(Self, Reply)> {
        let lifetime = setup.lifetime.child();
        until_cancelled(call, &lifetime, Self::start(open, setup, lifetime.clone())).await
    }

    async fn start(open: Open, setup: Setup<'_>, lifetime: Deadline) -> Result<(Self, Reply)> {
        let Setup { settings, root, progress, .. } = setup;
        let run_id = uuid::Uuid::new_v4().to_string();
        let (start_url, base_url) = as_path(open.url, settings.base_url.as_ref());
        let scenario = Scenario {
            name: "session".to_owned(),
            run_id: Some(run_id.clone()),
            start_url,
            login: open.login.map(|login| root.join(login)),
            ..Scenario::default()
        };
        let contract = Contract::without_steps(scenario, base_url.as_ref())?;
        let start_url = contract.start_url.clone();
        let mut live = LiveRun::start(contract, settings, progress, &lifetime).await?;
        let redactor = live.run.redactor().clone();
        let mut taken = live.take(&Step { id: "open".to_owned(), ..Step::default() }).await;
        let first_look = async {
            taken.outcome.stop.take().map_or(Ok(()), Err)?;
            observe_when_drawn(&mut live.run, None).await?;
            Seen::read(&mut live.run, None).await
        };
        let seen = match first_look.await {
            Ok(seen) => seen,
            Err(stop) => {
                live.close().await;
                return Err(stop.redacted(&redactor).into());
            }
        };
        let mut out = Lines::default();
        out.add("run id", &format!("{run_id}, which you write as {RUN_ID_PLACEHOLDER}"));
        replies::write_traffic(&taken.outcome.evidence.traffic, &redactor, &mut out);
        Outline::of(&seen, &redactor).write(1, &mut out)?;

        let first_reads = taken.outcome.evidence.traffic.exchanges;
        let mut journey = Journey::new(live.run.contract(), redactor.clone(), first_reads);
        if settings.base_url.is_none() {
            let origin = start_url.origin().ascii_serialization();
            journey.notes.push(format!("the project has no base URL, so pass --base-url {origin}"));
        }
        let mut session = Self {
            live: Ok(live),
            lifetime,
            redactor,
            variables: Variables::new(&run_id),
            reader: StepReader { root: root.to_owned(), start_url, run_id, capturing: Vec::new() },
            journey,
            seen: Seen::default(),
            calls: 0,
            last_words: Vec::new(),
        };
        session.remember(seen);
        let reply = session.reply(out, true);
        Ok((session, reply))
    }

    pub(crate) fn start_url(&self) -> &Url {
        &self.reader.start_url
    }

    pub(crate) fn is_live(&self) -> bool {
        self.live.is_ok()
    }

    pub(crate) async fn act(&mut self, act: Act, call: &Deadline) -> Result<Reply> {
        ensure!(
            act.goal.is_some() || !act.actions.is_empty() || act.url.is_some(),
            "give a goal, actions or a url"
        );
        self.step("act", act, call).await
    }

    pub(crate) async fn check(&mut self, check: Check, call: &Deadline) -> Result<Reply> {
        ensure!(!check.assertions.is_empty(), "give at least one assertion");
        let fixtures = self.journey.fixtures().into_iter().map(|(key, text)| (key, text.into()));
        let act =
            Act { assertions: check.assertions, fixtures: fixtures.collect(), ..Act::default() };
        self.step("check", act, call).await
    }

    async fn step(&mut self, tool: &str, act: Act, call: &Deadline) -> Result<Reply> {
        self.end_if_broken().await;
        live(&mut self.live)?;
        let given = self.reader.read(&format!("{tool}-{}", self.calls + 1), act);
        let given =
            given.map_err(|error| anyhow!(self.redactor.known_secrets(&error.to_string())))?;
        self.calls += 1;
        let lifetime = self.lifetime.clone();
        let taken = until_cancelled(call, &lifetime, self.take(given)).await;
        self.end_if_broken().await;
        let (mut out, has_gone_well) = taken?;
        if let Err(why) = &self.live {
            out.add("ended", why);
        }
        let mut reply = self.reply(out, has_gone_well);
        reply.text = clip(&reply.text, LONGEST_REPLY + 40);
        Ok(reply)
    }

    async fn take(&mut self, given: GivenStep) -> Result<(Lines, bool)> {
        let is_act = given.step.has_input() || given.step.url.is_some();
        let live = live(&mut self.live)?;
        if is_act {
            self.journey.settle(Some(&mut live.run), &self.reader).await;
            note_messages(live, &self.seen, &self.variables).await;
        }
        let taken = live.take(&given.step).await;
        let late = live.late_failures();
        let seen = Seen::read(&mut live.run, None).await;

        let is_left_out = !is_act && self.journey.lacks_latest_input();
        if taken.outcome.stop.is_none() && !is_left_out {
            self.variables = taken.outcome.evidence.variables.clone();
            self.reader.note_captures(&given);
        }
        if !is_act {
            self.journey.failure = self.journey.failure.take().or(late.first().cloned());
            if taken.outcome.stop.is_none() && late.is_empty() && !is_left_out {
                self.journey.add_checks(&given, &taken, &self.reader);
            }
        }
        let earlier = EarlierInput {
            failure: self.journey.failure.as_deref().filter(|_| !is_act),
            is_held_up: self.journey.is_held_up && !is_act,
            is_left_out,
        };
        let has_gone_well =
            taken.outcome.stop.is_none() && earlier.failure.is_none() && !is_left_out;
        let mut out = Lines::default();
        replies::write_verdict(&taken, earlier, &self.redactor, &mut out);
        let unsaid = late.iter().filter(|why| earlier.failure != Some(why.as_str())).cloned();
        out.list("an earlier step failed", &Vec::from_iter(unsaid), 300);
        if let (Some(stop), Some(_)) = (&taken.outcome.stop, &taken.result.check)
            && !given.checks.is_empty()
            && !earlier.is_held_up
        {
            self.journey
                .notes
                .push(format!("a check that did not pass is left out: {}", stop.reason));
        }
        self.note_late_failures(&late);
        out.list("warning", &taken.warnings, 200);
        if is_act {
            replies::write_input(&taken, &self.redactor, &mut out);
            replies::write_traffic(&taken.outcome.evidence.traffic, &self.redactor, &mut out);
            self.journey.add_act(given, taken);
            if let Some(text) = self.journey.records.unmarked.as_ref().filter(|_| has_gone_well) {
                let text = quote(&clip(&self.redactor.text(text), 60));
                out.add(
                    "note",
                    &format!("{text} lacks {RUN_ID_PLACEHOLDER}, so no cleanup can remove it"),
                );
            }
        }
        match seen {
            Ok(seen) => {
                let before = Outline::of(&self.seen, &self.redactor);
                if is_act || !has_gone_well {
                    Outline::of(&seen, &self.redactor).write_changes(
                        &before,
                        &mut out,
                        LONGEST_REPLY,
                    );
                    self.remember(seen);
                }
            }
            Err(stop) => {
                out.add("page not read", &clip(&stop.redacted(&self.redactor).reason, 300))
            }
        }
        Ok((out, has_gone_well))
    }

    fn note_late_failures(&mut self, late: &[String]) {
        let notes = late.iter().map(|why| format!("a step failed after it had ended: {why}"));
        self.journey.notes.extend(notes);
    }

    fn remember(&mut self, seen: Seen) {
        if let Ok(url) = seen.page.url.parse::<Url>() {
            self.journey.records.note_page(self.reader.address(&url));
        }
        self.seen = seen;
    }

    pub(crate) async fn look(&mut self, look: Look, call: &Deadline) -> Result<Reply> {
        self.end_if_broken().await;
        let lifetime = self.lifetime.clone();
        let reply = until_cancelled(call, &lifetime, self.show(look)).await;
        self.end_if_broken().await;
        reply.map_err(|error| anyhow!(self.redactor.text(&format!("{error:#}"))))
    }

    async fn show(&mut self, look: Look) -> Result<Reply> {
        let run = &mut live(&mut self.live)?.run;
        let scope = look.scope.map(|scope| self.reader.scope(scope, &self.variables));
        let scope = scope.transpose()?.flatten();
        let seen = Seen::read(run, scope.as_ref()).await?;
        let mut outline = Outline::of(&seen, &self.redactor);
        if let Some(words) = &look.words {
            outline.narrow(&self.variables.expand(words)?, &seen, &self.redactor);
        }
        let mut out = Lines::default();
        outline.write(look.page.unwrap_or(1), &mut out)?;
        let picture = if look.picture { Some(run.picture().await) } else { None };
        let refusal = |stop: &Stop| out.add("no picture", &self.redactor.text(&stop.reason));
        let picture = picture.and_then(|picture| picture.inspect_err(refusal).ok());
        if scope.is_none() && look.words.is_none() {
            self.remember(seen);
        }
        Ok(Reply { picture, ..self.reply(out, true) })
    }

    /// Tries a cleanup, and returns the contract. The caller writes it, and must not overwrite a file.
    pub(crate) async fn save(&mut self, save: &Save, call: &Deadline) -> Result<Saved> {
        self.end_if_broken().await;
        let lifetime = self.lifetime.clone();
        let saved = until_cancelled(call, &lifetime, self.write(save)).await;
        self.end_if_broken().await;
        call.check()?;
        saved
    }

    async fn write(&mut self, save: &Save) -> Result<Saved> {
        let root = self.reader.root.clone();
        let path: PathBuf = root.join(&save.path);
        saving::require_free(&path, &save.path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_'], " ");
        let name = save.name.as_ref().unwrap_or(&stem);
        let late = self.live.as_mut().map(LiveRun::late_failures).unwrap_or_default();
        self.note_late_failures(&late);
        self.journey.settle(self.live.as_mut().ok().map(|live| &mut live.run), &self.reader).await;
        // The contract's own folder may not exist yet, and the paths in it must lead somewhere.
        let validate = |session: &Self| {
            let contract = saving::write(&session.journey, name, &root, &session.redactor)?;
            saving::validate(&contract, &root, &session.reader.start_url)
        };
        validate(self)?;
        if let Ok(live) = &mut self.live
            && self.journey.records.may_remain()
            && let Ok(here) = live.run.page_address(&None).await
        {
            let [here, start] = [&here, &self.reader.start_url].map(|url| self.reader.address(url));
            let cleanup = self.journey.records.clean_up(live, &self.variables, (&here, &start));
            // A later step would meet a page and records that no run of the contract has there.
            if Box::pin(cleanup).await {
                self.end("save tried a cleanup").await;
            }
        }
        validate(self)?;
        let folder = path.parent().context("the path names no file")?;
        let contract = saving::write(&self.journey, name, folder, &self.redactor)?;

        let mut out = Lines::default();
        out.add("saved", &save.path.display().to_string());
        out.list("note", &contract.notes, LONGEST_REPLY);
        if !self.is_live() {
            out.add("session", "ended");
        }
        out.add("next", "run it, and then mutate it");
        let lines: Vec<_> = contract.body.lines().map(|line| format!("  {line}")).collect();
        out.section("contract", &lines, LONGEST_CONTRACT);
        Ok(Saved { text: contract.text, reply: self.reply(out, true) })
    }

    /// Closes Chrome, and the app if the session started it. The journey can still be saved.
    pub(crate) async fn end(&mut self, why: &str) {
        let is_usable = |live: &&mut LiveRun| {
            self.lifetime.check().is_ok() && live.run.ensure_browser_is_usable().is_ok()
        };
        let run = self.live.as_mut().ok().filter(is_usable).map(|live| &mut live.run);
        self.journey.settle(run, &self.reader).await;
        self.close_browser(why).await;
    }

    /// Ends the session if its Chrome has gone or a call was cancelled.
    pub(crate) async fn end_if_broken(&mut self) {
        let Ok(live) = &self.live else { return };
        if self.lifetime.check().is_err() {
            self.end("a call was cancelled").await;
        } else if live.run.ensure_browser_is_usable().is_err() {
            self.end("Chrome closed or crashed").await;
        }
    }

    async fn close_browser(&mut self, why: &str) {
        if !self.is_live() {
            return;
        }
        let why =
            format!("the session has ended, because {why}; save what it did, or open another");
        let Ok(live) = std::mem::replace(&mut self.live, Err(why)) else { return };
        let is_whole = self.lifetime.check().is_ok() && live.run.ensure_browser_is_usable().is_ok();
        let (mut late, left) = live.close().await;
        // A run that was cut short blames its last step for that.
        late.retain(|_| is_whole);
        self.note_late_failures(&late);
        self.last_words.extend(late.into_iter().map(|why| ("an earlier step failed", why)));
        if self.journey.records.may_remain() {
            self.last_words.extend(left.into_iter().map(|record| ("may be left behind", record)));
        }
    }

    pub(crate) async fn close(mut self) -> Reply {
        self.close_browser("it was closed").await;
        let mut out = Lines::default();
        out.add("session", "closed");
        self.last_words.iter().take(8).for_each(|(label, text)| out.add(label, text));
        self.reply(out, true)
    }

    fn reply(&self, out: Lines, has_gone_well: bool) -> Reply {
        let text = printable(&self.redactor.known_secrets(&out.into_text()));
        Reply { text, picture: None, has_gone_well }
    }
}

fn live(run: &mut Result<LiveRun, String>) -> Result<&mut LiveRun> {
    match run {
        Ok(live) => Ok(live),
        Err(why) => bail!("{why}"),
    }
}

/// A step cannot be left halfway, so a cancelled call ends the whole session, and is still awaited.
async fn until_cancelled<T>(
    call: &Deadline,
    lifetime: &Deadline,
    work: impl Future<Output = T>,
) -> T {
    let mut work = Box::pin(work);
    if let Ok(result) = call.run(&mut work).await {
        return result;
    }
    lifetime.cancel();
    work.await
}

/// Returns the URL as a path, with the base URL that it is on. Only a URL on another origin than
/// the project's stays whole.
fn as_path(url: String, base_url: Option<&Url>) -> (String, Option<Url>) {
    let is_plain =
        |it: &Url| it.authority() == &it[url::Position::BeforeHost..url::Position::AfterPort];
    match Url::parse(&url).ok().filter(|it| it.has_host() && is_plain(it)) {
        Some(whole)
            if base_url.is_none_or(|base| base.origin() == whole.origin())
                && !whole.path().starts_with("//") =>
        {
            (
                whole[url::Position::BeforePath..].to_owned(),
                Some(base_url.cloned().unwrap_or(whole)),
            )
        }
        _ => (url, base_url.cloned()),
    }
}

/// A page remembers only the messages that a check has matched, to refuse them as proof of later
/// input. The checks of an act come after it, so its messages must be matched here.
async fn note_messages(live: &mut LiveRun, seen: &Seen, variables: &Variables) {
    let texts = seen.alerts.iter().take(3).map(|alert| json!({ "text": alert }));
    let roles = ["alert", "status"].map(|role| json!({ "role": role }));
    for selector in texts.chain(roles).filter(|_| !seen.alerts.is_empty()).collect::<Vec<_>>() {
        let check = json!({ "kind": "visible", "selector": selector });
        records::passes(&mut live.run, &check, variables).await;
    }
}
