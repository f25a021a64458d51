//! The loop of the interactive session: draw, then wait for a key or an event.

use std::time::Duration;

use anyhow::Result;
use crossterm::event::EventStream;
use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};

use super::app::{App, Message};
use super::input;
use super::terminal::Terminal;
use crate::Deadline;
use crate::harness::Builder;
use crate::harness::model::Answer;

const FRAME_INTERVAL: Duration = Duration::from_millis(125);
const MAX_MESSAGES_PER_FRAME: usize = 512;

/// Runs a session until the user quits or `deadline` is cancelled. Returns the session's id if a
/// task ran.
pub(crate) async fn session(
    builder: Builder,
    task: Option<String>,
    deadline: &Deadline,
) -> Result<Option<String>> {
    let (messages, mut inbox) = mpsc::unbounded_channel();
    let events = messages.clone();
    let questions = messages.clone();
    let harness = builder
        .on_event(move |record| drop(events.send(Message::Event(Box::new(record.clone())))))
        .authorize(move |approval| {
            let (reply, answer) = oneshot::channel();
            let _ = questions.send(Message::Question(approval, reply));
            async { answer.await.unwrap_or(Answer::Deny.into()) }
        })
        .build()?;
    let mut app = App::new(harness, messages);
    app.show_greeting()?;
    let mut terminal = Terminal::open()?;
    let mut inputs = EventStream::new();
    if let Some(task) = task {
        input::submit(&mut app, &task);
    }
    let mut batch = Vec::new();
    while !app.is_leaving || app.work.is_some() {
        if let (Some((_, started)), Some(activity)) = (&app.work, &mut app.screen.activity) {
            activity.elapsed_ms = started.elapsed().as_millis() as u64;
        }
        // If the terminal has closed, any running command must be stopped.
        if terminal.draw(&mut app.screen).is_err() {
            app.leave();
        }
        tokio::select! {
            input = inputs.next(), if !app.is_leaving => match input {
                Some(Ok(input)) => input::handle(&mut app, input),
                _ => app.leave(),
            },
            _ = inbox.recv_many(&mut batch, MAX_MESSAGES_PER_FRAME) => {
                batch.drain(..).for_each(|message| app.receive(message));
            }
            _ = deadline.run(std::future::pending::<()>()), if !app.is_leaving => app.leave(),
            () = tokio::time::sleep(FRAME_INTERVAL), if app.work.is_some() => {}
        }
    }
    let session = app.harness.session.conversation_id();
    Ok(app
        .screen
        .results
        .iter()
        .any(|(_, result)| result.session == session && result.turns > 0)
        .then_some(session))
}
