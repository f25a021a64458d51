//! Acts on what the user types: a task, an answer, a slash command or a shell command.

use crossterm::event::{Event as Input, KeyEventKind};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::app::{App, Work};
use super::commands;
use super::keys::{self, Intent};
use super::screen::Item;
use crate::harness::view::span;

pub(super) fn handle(app: &mut App, input: Input) {
    let asked_for = app.question.as_ref().map(|(_, asked)| asked.elapsed()).unwrap_or_default();
    let intent = match input {
        Input::Key(key) if key.kind != KeyEventKind::Release => {
            keys::press(&mut app.screen, key, asked_for)
        }
        Input::Paste(text) => return keys::paste(&mut app.screen, &text),
        _ => None,
    };
    match intent {
        Some(Intent::Submit(text)) => submit(app, &text),
        Some(Intent::Answer(answer)) => {
            app.screen.approval = None;
            if let Some((reply, _)) = app.question.take() {
                let _ = reply.send(answer);
            }
        }
        Some(Intent::Complete) => {
            let names = commands::names(app);
            app.screen.editor.get_or_insert_default().complete(&names);
        }
        Some(Intent::Cancel) => app.cancel(),
        Some(Intent::Quit) => app.leave(),
        None => {}
    }
}

pub(super) fn submit(app: &mut App, text: &str) {
    app.screen.scrolled = 0;
    let pasted = &mut app.screen.editor.get_or_insert_default().pasted;
    let line = text.trim();
    // Text that starts with an absolute path is a task and not a command.
    let is_command = line
        .strip_prefix('/')
        .and_then(|rest| rest.split_whitespace().next())
        .is_some_and(|name| !name.contains('/'));
    match (pasted.as_mut(), line.strip_prefix('!')) {
        (Some(_), _) if line == "/abort" => *pasted = None,
        (Some(_), _) if line == "/end" => {
            let task = pasted.take().unwrap_or_default().join("\n");
            app.submit_task(task.trim());
        }
        (Some(lines), _) => lines.push(text.to_owned()),
        (_, Some(_)) if app.work.is_some() => {
            app.screen.push(Item::Problem(
                "something is already running; wait, or stop it with /cancel".into(),
            ));
        }
        (_, Some(command)) => app.start(Work::Command(command.trim().to_owned())),
        _ if is_command => {
            let reply = commands::run(app, line)
                .unwrap_or_else(|error| Some(Item::Problem(format!("{error:#}"))));
            if let Some(reply) = reply {
                app.screen.push(Item::Rows(vec![Line::from(span(line).cyan().bold())]));
                app.screen.push(reply);
            }
        }
        _ => app.submit_task(line),
    }
}
