//! The window beside the app, which shows the steps and takes the person's commands.

use std::path::PathBuf;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::qa::browser::{Chooser, SideWindow};
use crate::qa::model::stop::Stop;
use crate::qa::run::ScenarioRun;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Command {
    /// Begins or ends pointing.
    Check,
    Undo,
    /// Turns the adding of the run id on or off.
    Mark,
    Finish,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Status {
    Recording,
    Pointing,
    Finishing,
}

/// See `View` in `toolbar.js`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View<'a> {
    pub status: Status,
    pub steps: Vec<Value>,
    pub problem: Option<&'a str>,
    pub can_undo: bool,
    pub marks: bool,
}

pub(super) struct Toolbar {
    window: SideWindow,
    /// The page has been asked for its next command, so the answer must not be lost.
    asked: Option<Shared<BoxFuture<'static, Command>>>,
}

impl Toolbar {
    /// `beside` is the width of the app's page.
    pub(super) async fn open(run: &ScenarioRun, beside: u32) -> Result<Self, Stop> {
        let page = include_str!("toolbar.html")
            .replace("/* style */", include_str!("toolbar.css"))
            .replace("/* script */", include_str!("toolbar.js"));
        let window = SideWindow::open(run.browser(), &run.contract().app_origins, &page, beside);
        Ok(Self { window: window.await?, asked: None })
    }

    pub(super) fn show(&self, view: &View) {
        drop(self.window.call("recorder.show", &json!(view)));
    }

    pub(super) fn show_work(&self) {
        drop(self.window.call("recorder.showWork", &Value::Null));
    }

    /// Closing the window finishes the recording. It is safe to drop this wait.
    pub(super) async fn next_command(&mut self) -> Command {
        let ask = || {
            let answer = self.window.call("recorder.nextCommand", &Value::Null);
            let command = answer.map(|it| serde_json::from_value(it.ok()?).ok());
            command.map(|it| it.unwrap_or(Command::Finish)).boxed().shared()
        };
        let command = self.asked.get_or_insert_with(ask).clone().await;
        self.asked = None;
        command
    }

    /// Asks the person for files here, because the app's own chooser would hide their paths.
    pub(super) async fn choose_files(&self, chooser: &Chooser) -> Result<Vec<PathBuf>, Stop> {
        let wanted = json!({ "multiple": chooser.takes_several, "accept": chooser.accepts });
        Ok(self.window.call_for_files("recorder.chooseFiles", &wanted).await?)
    }
}
