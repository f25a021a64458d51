//! The interactive session, and `replay` on a terminal.

mod commands;
mod draw;
mod editor;
mod keys;
mod screen;
mod terminal;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event as Input, EventStream, KeyEventKind};
use futures::StreamExt;
use ratatui::style::Stylize;
use ratatui::text::Line;
use tokio::sync::{mpsc, oneshot};

use self::keys::Intent;
use self::screen::{Activity, Item, Screen};
use self::terminal::Terminal;
use super::approval::{Answer, Approval, Response};
use super::event::{Event, Record};
use super::view::{model_label, span};
use super::{Builder, Harness, journal};
use crate::Deadline;

const FRAME: Duration = Duration::from_millis(125);
const MOST_MESSAGES_A_FRAME: usize = 512;

enum Message {
    Event(Box<Record>),
    Question(Approval, oneshot::Sender<Response>),
    WorkEnded,
}

enum Work {
    Task(String),
    Command(String),
}

struct App {
    harness: Harness,
    screen: Screen,
    messages: mpsc::UnboundedSender<Message>,
    /// What cancels the work under way, and when that began.
    work: Option<(Deadline, Instant)>,
    question: Option<(oneshot::Sender<Response>, Instant)>,
    is_leaving: bool,
}

/// Holds a session until the person leaves or `deadline` is cancelled. Returns its id, if it ran.
pub(crate) async fn session(
    builder: Builder,
    task: Option<String>,
    deadline: &Deadline,
) -> Result<Option<String>> {
    let (messages, mut inbox) = mpsc::unbounded_channel();
    let (events, questions) = (messages.clone(), messages.clone());
    let harness = builder
        .on_event(move |record| drop(events.send(Message::Event(Box::new(record.clone())))))
        .authorize(move |approval| {
            let (reply, answer) = oneshot::channel();
            let _ = questions.send(Message::Question(approval, reply));
            async { answer.await.unwrap_or(Answer::Deny.into()) }
        })
        .build()?;
    let mut app = App {
        harness,
        screen: Screen::default(),
        messages,
        work: None,
        question: None,
        is_leaving: false,
    };
    app.greet()?;
    let (mut terminal, mut inputs) = (Terminal::open()?, EventStream::new());
    task.into_iter().for_each(|task| app.submit(&task));
    let mut batch = Vec::new();
    while !app.is_leaving || app.work.is_some() {
        if let (Some((_, started)), Some(activity)) = (&app.work, &mut app.screen.activity) {
            activity.elapsed_ms = started.elapsed().as_millis() as u64;
        }
        // A terminal that has gone must not leave a command running.
        if terminal.draw(&mut app.screen).is_err() {
            app.leave();
        }
        tokio::select! {
            input = inputs.next(), if !app.is_leaving => match input {
                Some(Ok(input)) => app.take_input(input),
                _ => app.leave(),
            },
            _ = inbox.recv_many(&mut batch, MOST_MESSAGES_A_FRAME) => {
                batch.drain(..).for_each(|message| app.receive(message));
            }
            _ = deadline.run(std::future::pending::<()>()), if !app.is_leaving => app.leave(),
            () = tokio::time::sleep(FRAME), if app.work.is_some() => {}
        }
    }
    let session = app.harness.core.session();
    Ok(app
        .screen
        .results
        .iter()
        .any(|(_, result)| result.session == session && result.turns > 0)
        .then_some(session))
}

impl App {
    fn greet(&mut self) -> Result<()> {
        self.screen.editor = Some(Default::default());
        self.describe_session();
        let core = self.harness.core.clone();
        let gate = [core.settings.gate.commands.as_slice(), &core.settings.gate.contracts].concat();
        self.screen.push(Item::Reply(match gate.is_empty() {
            true => "Describe a task. Nothing checks the result yet: name commands and browser contracts \
                     under [gate] in jev.toml, which `jev init` writes."
                .into(),
            false => format!("Describe a task. It is done when these pass: {}.", gate.join(", ")),
        }));
        if let Err(error) = core.author.check(&core) {
            self.screen.push(Item::Problem(format!("{error:#}")));
        }
        let notices = std::mem::take(&mut core.controls().notices);
        notices.into_iter().for_each(|notice| self.screen.push(Item::Problem(notice)));
        self.earlier_tasks()?.into_iter().for_each(|item| self.screen.push(item));
        self.screen.push(Item::Rows(vec![Line::default()]));
        Ok(())
    }

    fn describe_session(&mut self) {
        let (core, screen) = (&self.harness.core, &mut self.screen);
        let first =
            core.controls().catalog.0.first().map(|model| model_label(&model.id, &model.provider));
        screen.model =
            first.filter(|_| core.author.name() == "model").unwrap_or(core.author.name().into());
        (screen.session, screen.advisor) = (core.session(), core.advisor());
        let root = core.workspace.root();
        let in_home =
            std::env::home_dir().and_then(|home| Some(root.strip_prefix(home).ok()?.to_owned()));
        screen.folder =
            in_home.map_or(root.display().to_string(), |rest| format!("~/{}", rest.display()));
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Event(record) => self.screen.apply(*record),
            Message::Question(approval, reply) => {
                (self.screen.approval, self.screen.scrolled) = (Some(approval), 0);
                self.screen.may_answer = false;
                self.question = Some((reply, Instant::now()));
            }
            Message::WorkEnded => {
                let was_cancelled = self.work.take().is_some_and(|(work, _)| work.check().is_err());
                (self.screen.activity, self.screen.approval, self.question) = (None, None, None);
                // What was typed too late for the last run is the next task.
                let late = std::mem::take(&mut self.harness.core.controls().updates).join("\n");
                match was_cancelled {
                    _ if late.is_empty() => {}
                    true => self.screen.editor.get_or_insert_default().insert(&late),
                    false => self.start(Work::Task(late)),
                }
            }
        }
    }

    fn take_input(&mut self, input: Input) {
        let asked_for =
            self.question.as_ref().map(|(_, asked)| asked.elapsed()).unwrap_or_default();
        let intent = match input {
            Input::Key(key) if key.kind != KeyEventKind::Release => {
                keys::press(&mut self.screen, key, asked_for)
            }
            Input::Paste(text) => return keys::paste(&mut self.screen, &text),
            _ => None,
        };
        match intent {
            Some(Intent::Submit(text)) => self.submit(&text),
            Some(Intent::Answer(answer)) => {
                self.screen.approval = None;
                if let Some((reply, _)) = self.question.take() {
                    let _ = reply.send(answer);
                }
            }
            Some(Intent::Complete) => {
                let names = self.command_names();
                self.screen.editor.get_or_insert_default().complete(&names);
            }
            Some(Intent::Cancel) => self.cancel(),
            Some(Intent::Quit) => self.leave(),
            None => {}
        }
    }

    fn submit(&mut self, text: &str) {
        self.screen.scrolled = 0;
        let pasted = &mut self.screen.editor.get_or_insert_default().pasted;
        let line = text.trim();
        // A task may well begin with an absolute path.
        let is_command = line
            .strip_prefix('/')
            .and_then(|rest| rest.split_whitespace().next())
            .is_some_and(|name| !name.contains('/'));
        match (pasted.as_mut(), line.strip_prefix('!')) {
            (Some(_), _) if line == "/abort" => *pasted = None,
            (Some(_), _) if line == "/end" => {
                let task = pasted.take().unwrap_or_default().join("\n");
                self.give(task.trim());
            }
            (Some(lines), _) => lines.push(text.to_owned()),
            (_, Some(_)) if self.work.is_some() => {
                self.screen.push(Item::Problem(
                    "one thing runs at a time; /cancel stops the other".into(),
                ));
            }
            (_, Some(command)) => self.start(Work::Command(command.trim().to_owned())),
            _ if is_command => {
                let reply = self
                    .command(line)
                    .unwrap_or_else(|error| Some(Item::Problem(format!("{error:#}"))));
                if let Some(reply) = reply {
                    self.screen.push(Item::Rows(vec![Line::from(span(line).cyan().bold())]));
                    self.screen.push(reply);
                }
            }
            _ => self.give(line),
        }
    }

    fn give(&mut self, task: &str) {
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

    fn start(&mut self, work: Work) {
        let (harness, deadline, messages) =
            (self.harness.clone(), Deadline::never(), self.messages.clone());
        (self.work, self.screen.activity) =
            (Some((deadline.clone(), Instant::now())), Some(Activity::default()));
        let running = tokio::spawn(async move {
            match work {
                Work::Task(task) => drop(harness.run(&task, &deadline).await),
                Work::Command(command) => harness.run_direct(&command, &deadline).await,
            }
        });
        tokio::spawn(async move {
            let _ = running.await;
            let _ = messages.send(Message::WorkEnded);
        });
    }

    fn cancel(&mut self) {
        self.work.iter().for_each(|(deadline, _)| deadline.cancel());
    }

    fn leave(&mut self) {
        self.is_leaving = true;
        self.cancel();
    }
}

/// Plays a journal through the session's own screen, read-only.
pub(crate) async fn replay(
    records: Vec<Record>,
    speed: Option<f64>,
    deadline: &Deadline,
) -> Result<()> {
    let (mut terminal, mut inputs, mut screen) =
        (Terminal::open()?, EventStream::new(), Screen::default());
    let (mut records, mut due) = (records.into_iter().peekable(), tokio::time::Instant::now());
    loop {
        while let Some(record) = records.next_if(|_| due <= tokio::time::Instant::now()) {
            due +=
                records.peek().map(|next| journal::pause(&record, next, speed)).unwrap_or_default();
            let was_killed = records.peek().is_none() && !matches!(record.event, Event::End(_));
            screen.apply(record);
            if was_killed {
                screen.activity = None;
                screen.push(Item::Problem("the journal ends before the run did".into()));
            }
        }
        terminal.draw(&mut screen)?;
        tokio::select! {
            input = deadline.run(inputs.next()) => match input {
                Ok(Some(Ok(Input::Key(key)))) if keys::press(&mut screen, key, Duration::ZERO).is_some() => return Ok(()),
                Ok(Some(Ok(_))) => {}
                _ => return Ok(()),
            },
            () = tokio::time::sleep_until(due), if records.peek().is_some() => {}
        }
    }
}
