//! Drives a run by hand, in real Chrome, as a recorder or a crawler would.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use url::Url;

use crate::demo::{App, Variant};
use crate::qa::contract::{Check, Permissions, Place, Policy, Scenario, Variables};
use crate::qa::decide::Preference;
use crate::qa::judge::Outcome;
use crate::qa::model::verdict::Verdict;
use crate::qa::run::{
    Delivery, Engine, Hooks, NextAction, RunOptions, ScenarioRun, Settings, StepOutcome,
};
use crate::support::deadline::Deadline;

struct Demo {
    url: Url,
    engine: Engine,
    _data: tempfile::TempDir,
}

impl Demo {
    async fn start() -> Self {
        let data = tempfile::tempdir().unwrap();
        let database = data.path().join("todo.sqlite3");
        let app = App::bind(("127.0.0.1", 0), &database, Variant::Healthy).await.unwrap();
        let url: Url = format!("http://{}/", app.address).parse().unwrap();
        tokio::spawn(app.serve());
        let mut settings = Settings::default();
        settings.browser.headless = Some(true);
        settings.decider.preference = Preference::Builtin;
        let policy = Policy::allowing(std::slice::from_ref(&url));
        let permissions = Permissions::from_policy(policy, None).unwrap();
        Self { url, engine: Engine::with_permissions(&settings, permissions).unwrap(), _data: data }
    }

    async fn open(&self, hooks: Option<Arc<dyn Hooks>>) -> ScenarioRun {
        let start_url = self.url.to_string();
        let scenario = Scenario { name: "by hand".into(), start_url, ..Scenario::default() };
        let mut options = RunOptions::exploring(scenario, None).unwrap();
        options.hooks = hooks.unwrap_or(options.hooks);
        self.engine.open(options, &Deadline::never()).await.unwrap()
    }
}

async fn take(run: &mut ScenarioRun, id: &str, goal: &str) -> StepOutcome {
    let step = serde_json::from_value(json!({"id": id, "goal": goal})).unwrap();
    run.run_step(&step, Place::Step(0)).await
}

async fn outcome(run: &mut ScenarioRun, written: Value) -> Outcome {
    let check = Check::of(&serde_json::from_value(written).unwrap());
    run.check(&None, &check, &Variables::default()).await.unwrap().outcome
}

#[tokio::test]
async fn a_run_can_be_observed_acted_on_and_checked_in_a_task_of_its_own() {
    let demo = Demo::start().await;
    let mut run = demo.open(None).await;
    let task = tokio::spawn(async move {
        let stored = json!({"kind": "persistence", "path": "/api/todos", "records_path": "$.todos",
                            "contains": {"title": "Buy milk"}});
        assert_eq!(outcome(&mut run, stored.clone()).await, Outcome::NotYet);
        let controls = run.observe(None).await.unwrap().page.controls;
        assert!(controls.iter().any(|control| control.name == "Todo title"));
        assert_eq!(take(&mut run, "type", r#"Type "Buy milk" into "Todo title""#).await.stop, None);
        let created = take(&mut run, "create", r#"Click "Create todo""#).await;
        assert_eq!(created.actions[0].label, "Create todo");

        let shown = json!({"kind": "visible", "selector": {"text": "Buy milk"}});
        let sent = json!({"kind": "status", "method": "POST", "path": "/api/todos", "expected_status": 201});
        for check in [shown, sent, stored] {
            assert_eq!(outcome(&mut run, check.clone()).await, Outcome::Passed, "{check}");
        }
        run.finish().await.report
    });
    let report = task.await.unwrap();
    demo.engine.close().await;
    let ids: Vec<_> = report.steps.iter().map(|step| step.id.as_str()).collect();
    assert_eq!((report.verdict, ids), (Verdict::Complete, vec!["type", "create"]));
}

/// Tells of each action, and holds it back until there is a permit.
struct Pause {
    paused: mpsc::UnboundedSender<NextAction>,
    permits: Semaphore,
}

#[async_trait]
impl Hooks for Pause {
    async fn before_action(&self, action: NextAction) -> Delivery {
        self.paused.send(action).unwrap();
        self.permits.acquire().await.unwrap().forget();
        Delivery::Send
    }
}

#[tokio::test]
async fn a_hook_pauses_the_run_before_each_action() {
    let demo = Demo::start().await;
    let (paused, mut pauses) = mpsc::unbounded_channel();
    let pause = Arc::new(Pause { paused, permits: Semaphore::new(0) });
    let mut run = demo.open(Some(pause.clone())).await;
    let task = tokio::spawn(async move {
        let goal = "Type \"Buy milk\" into \"Todo title\" and click \"Create todo\"";
        take(&mut run, "create", goal).await;
        run.finish().await.report.verdict
    });
    let stored = async || {
        let client = crate::support::http::client_for(&demo.url).unwrap();
        let list = client.get(demo.url.join("/api/todos").unwrap()).send().await.unwrap();
        list.json::<Value>().await.unwrap()["todos"].as_array().unwrap().len()
    };
    for index in 0..2 {
        assert_eq!(pauses.recv().await.unwrap().index, index);
        assert_eq!(stored().await, 0);
        pause.permits.add_permits(1);
    }
    assert_eq!(task.await.unwrap(), Verdict::Complete);
    assert_eq!(stored().await, 1);
    demo.engine.close().await;
}
