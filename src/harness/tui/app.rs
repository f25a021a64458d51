//! The state of an interactive session, and the work that it runs.

use std::time::Instant;

use anyhow::Result;
use ratatui::style::Stylize;
use ratatui::text::Line;
use tokio::sync::{mpsc, oneshot};

use super::screen::{Activity, Item, Screen};
use crate::Deadline;
use crate::harness::Harness;
use crate::harness::model::{Approval, Record, Response};
use crate::harness::view::model_label;
use crate::support::text::{fold_spaces, shorten};

/// What the running work sends to the session's loop.
pub(super) enum Message {
    Event(Box<Record>),
    Question(Approval, oneshot::Sender<Response>),
    WorkEnded,
}

pub(super) enum Work {
    Task(String),
    Command(String),
}

pub(super) struct App {
    pub(super) harness: Harness,
    pub(super) screen: Screen,
    messages: mpsc::UnboundedSender<Message>,
    /// The deadline that cancels the running work, and the time at which the work started.
    pub(super) work: Option<(Deadline, Instant)>,
    pub(super) question: Option<(oneshot::Sender<Response>, Instant)>,
    pub(super) is_leaving: bool,
}

impl App {
    pub(super) fn new(harness: Harness, messages: mpsc::UnboundedSender<Message>) -> Self {
        let screen = Screen::default();
        Self { harness, screen, messages, work: None, question: None, is_leaving: false }
    }

    pub(super) fn show_greeting(&mut self) -> Result<()> {
        self.screen.editor = Some(Default::default());
        self.describe_session();
        let session = self.harness.session.clone();
        let gate = [
            session.project.settings.gate.commands.as_slice(),
            &session.project.settings.gate.contracts,
        ]
        .concat();
        self.screen.push(Item::Reply(if gate.is_empty() {
            "Describe a task. Nothing checks the result yet: name commands and browser contracts \
                     under [gate] in jev.toml, which `jev init` writes."
                .into()
        } else {
            format!("Describe a task. It is done when these pass: {}.", gate.join(", "))
        }));
        if let Err(error) = self.harness.author.check(&session) {
            self.screen.push(Item::Problem(format!("{error:#}")));
        }
        let notices = std::mem::take(&mut session.controls().notices);
        notices.into_iter().for_each(|notice| self.screen.push(Item::Problem(notice)));
        self.earlier_tasks()?.into_iter().for_each(|item| self.screen.push(item));
        self.screen.push(Item::Rows(vec![Line::default()]));
        Ok(())
    }

    pub(super) fn describe_session(&mut self) {
        let session = &self.harness.session;
        let screen = &mut self.screen;
        let first = session
            .controls()
            .catalog
            .0
            .first()
            .map(|model| model_label(&model.id, &model.provider));
        screen.model = match first {
            Some(model) if self.harness.author.name() == "model" => model,
            _ => self.harness.author.name().into(),
        };
        screen.session = session.conversation_id();
        screen.advisor = session.advisor();
        let root = session.project.workspace.root();
        let in_home =
            std::env::home_dir().and_then(|home| Some(root.strip_prefix(home).ok()?.to_owned()));
        screen.folder =
            in_home.map_or(root.display().to_string(), |rest| format!("~/{}", rest.display()));
    }

    /// Lists the latest tasks of a session that was resumed.
    pub(super) fn earlier_tasks(&self) -> Result<Option<Item>> {
        let session = &self.harness.session;
        let runs = session.store.runs(Some(&session.conversation_id()))?;
        let tasks = runs.iter().rev().take(10).rev().map(|run| {
            format!(
                "\n{} · {}",
                run.status.as_deref().unwrap_or("unfinished"),
                shorten(&fold_spaces(&run.goal), 80)
            )
        });
        Ok((!runs.is_empty())
            .then(|| Item::Reply(format!("Resumed after:{}", tasks.collect::<String>()))))
    }

    pub(super) fn receive(&mut self, message: Message) {
        match message {
            Message::Event(record) => self.screen.apply(*record),
            Message::Question(approval, reply) => {
                self.screen.approval = Some(approval);
                self.screen.scrolled = 0;
                self.screen.may_answer = false;
                self.question = Some((reply, Instant::now()));
            }
            Message::WorkEnded => {
                let was_cancelled = self.work.take().is_some_and(|(work, _)| work.check().is_err());
                self.screen.activity = None;
                self.screen.approval = None;
                self.question = None;
                // An update that came too late for the last run becomes the next task.
                let late = std::mem::take(&mut self.harness.session.controls().updates).join("\n");
                if was_cancelled {
                    self.screen.editor.get_or_insert_default().insert(&late);
                } else if !late.is_empty() {
                    self.start(Work::Task(late));
                }
            }
        }
    }

    pub(super) fn submit_task(&mut self, task: &str) {
        match &self.work {
            _ if task.is_empty() => {}
            Some(_) => {
                self.harness.enqueue(task);
                self.screen
                    .push(Item::Rows(vec![Line::from("  your update joins the next turn".dim())]));
            }
            None => self.start(Work::Task(task.to_owned())),
        }
    }

    pub(super) fn start(&mut self, work: Work) {
        let harness = self.harness.clone();
        let deadline = Deadline::never();
        let messages = self.messages.clone();
        self.work = Some((deadline.clone(), Instant::now()));
        self.screen.activity = Some(Activity::default());
        let running = tokio::spawn(async move {
            match work {
                Work::Task(task) => drop(harness.run(&task, &deadline).await),
                Work::Command(command) => harness.run_user_command(&command, &deadline).await,
            }
        });
        tokio::spawn(async move {
            let _ = running.await;
            let _ = messages.send(Message::WorkEnded);
        });
    }

    pub(super) fn cancel(&mut self) {
        self.work.iter().for_each(|(deadline, _)| deadline.cancel());
    }

    pub(super) fn leave(&mut self) {
        self.is_leaving = true;
        self.cancel();
    }
}
