//! Answers the page's `alert`, `confirm` and `prompt` dialogs.

use chromiumoxide::cdp::browser_protocol::page::HandleJavaScriptDialogParams;
use serde_json::Value;

use crate::qa::browser::cdp::text;
use crate::qa::browser::state::{ContextInner, State};
use crate::qa::contract::DialogAnswer;
use crate::qa::model::stop::{Cause, Stop};

/// Chrome answers no other command while a dialog is open, so the event's handler must close it.
pub(super) fn answer_dialog(
    context: &ContextInner,
    state: &mut State,
    session: &str,
    event: &Value,
) {
    let kind = text(&event["type"]);
    let message = text(&event["message"]);
    let asks = matches!(kind, "confirm" | "prompt");
    let answer = if asks { state.rules.dialog.clone() } else { Some(DialogAnswer::Accept) };
    let accept = matches!(answer, Some(DialogAnswer::Accept | DialogAnswer::Text(_)));
    let prompt_text = match &answer {
        Some(DialogAnswer::Text(reply)) => reply.clone(),
        _ => text(&event["defaultPrompt"]).to_owned(),
    };
    let handle = HandleJavaScriptDialogParams { accept, prompt_text: Some(prompt_text) };
    context.connection.session(session).send(handle);
    let outcome = if accept { "accepted" } else { "dismissed" };
    state.log.add_dialog(format!("{kind} \"{message}\": {outcome}"));
    if answer.is_none() {
        state.log.violation.get_or_insert(Stop::new(
            Cause::Dialog,
            format!(
                "the page opened a {kind} that the step does not expect, \"{message}\", so it was \
             dismissed; give the step `dialog: accept` or `dialog: dismiss`"
            ),
        ));
    }
}
