//! Reads the page of an open run.

use std::time::{Duration, Instant};

use crate::qa::browser::ScopedObservation;
use crate::qa::contract::Selector;
use crate::qa::model::observation::Observation;
use crate::qa::model::stop::{Cause, Stop};
use crate::qa::run::ScenarioRun;

const LONGEST_TEXT: usize = 200_000;
const STILL_TIME: Duration = Duration::from_millis(300);
/// How long a page that has words, but no control, gets to draw one.
const TIME_FOR_CONTROLS: Duration = Duration::from_secs(3);

/// A page at one moment. It is not redacted, since a text may prove to be a secret only later.
#[derive(Default)]
pub(crate) struct Seen {
    pub page: Observation,
    pub text: String,
    pub alerts: Vec<String>,
}

impl Seen {
    pub(crate) async fn read(
        run: &mut ScenarioRun,
        scope: Option<&Selector>,
    ) -> Result<Self, Stop> {
        let page = within_scope(run.observe(scope).await?, scope)?;
        let (mut text, mut alerts) = match scope {
            Some(_) => Default::default(),
            None => run.text_and_alerts(LONGEST_TEXT).await?,
        };
        if scope.is_some() || page.modal.is_some() {
            text.clone_from(&page.text);
        }
        let is_known =
            |alert: &&String| alerts.iter().any(|it| it.contains(*alert) || alert.contains(it));
        let others: Vec<_> = page.alerts.iter().filter(|it| !is_known(it)).cloned().collect();
        alerts.extend(others);
        Ok(Self { page, text, alerts })
    }
}

/// An app may draw itself well after it has loaded, and show only a spinner until then.
pub(crate) async fn observe_when_drawn(
    run: &mut ScenarioRun,
    scope: Option<&Selector>,
) -> Result<Observation, Stop> {
    let began = Instant::now();
    let limit = run.contract().scenario.limits.input_timeout_seconds.duration();
    let mut last = run.observe(scope).await?;
    loop {
        tokio::time::sleep(STILL_TIME).await;
        let now = run.observe(scope).await?;
        let Observation { controls, text, .. } = &now.page;
        let is_loading = text.lines().any(|line| line.to_lowercase().starts_with("loading"));
        let has_only_words = !text.is_empty() && began.elapsed() > TIME_FOR_CONTROLS;
        let is_drawn = (!controls.is_empty() || has_only_words) && !is_loading;
        if (is_drawn && controls.len() == last.page.controls.len()) || began.elapsed() > limit {
            return within_scope(now, scope);
        }
        last = now;
    }
}

fn within_scope(seen: ScopedObservation, scope: Option<&Selector>) -> Result<Observation, Stop> {
    if scope.is_some() && seen.scopes != 1 {
        let reason = format!("the scope matches {} elements, and must match one", seen.scopes);
        return Err(Stop::new(Cause::Scope, reason));
    }
    Ok(seen.page)
}
