//! Follows the events that come of a person's own input while they record.

use serde_json::Value;

use crate::qa::browser::cdp::{parse, text};
use crate::qa::browser::state::{Gesture, GestureInput, LoadPhase, Spot, State};
use crate::qa::contract::DialogAnswer;

/// Queues a gesture that `person/gestures.js` has reported.
pub(super) fn on_gesture(state: &mut State, session: &str, event: &Value) {
    let mut frames = state.frames.values().filter(|frame| frame.session == session);
    let source = frames.find_map(|frame| {
        let world = frame.world.as_ref().filter(|world| event["executionContextId"] == world.id)?;
        Some((frame.tab.clone(), world.document))
    });
    if let (Some(recording), Some((tab, document)), Ok(gesture)) =
        (&mut state.recording, source, parse::<Gesture>(text(&event["payload"])))
    {
        recording.add(Gesture { tab, document, ..gesture });
    }
}

/// Follows a `Page` event of a tab that the person sees. Returns true if it needs nothing more.
pub(super) fn on_page_of_person(state: &mut State, tab: &str, method: &str, event: &Value) -> bool {
    let is_seen = state.tabs.iter().any(|seen| seen == tab);
    let phase = state.frames.get(tab).map(|frame| frame.phase);
    let Some(recording) = state.recording.as_mut().filter(|it| is_seen && !it.has_ended) else {
        return false;
    };
    match method {
        // The person answers it.
        "Page.javascriptDialogOpening" => {
            let kind = text(&event["type"]);
            recording.asks_for_text =
                matches!(kind, "confirm" | "prompt").then_some(kind == "prompt");
            if kind == "prompt" {
                text(&event["message"]).clone_into(&mut recording.question);
            }
            state.log.add_dialog(format!("{kind} \"{}\"", text(&event["message"])));
            return true;
        }
        "Page.javascriptDialogClosed" => {
            let answer = recording.asks_for_text.take().map(|asks_for_text| match asks_for_text {
                _ if event["result"] != true => DialogAnswer::Dismiss,
                true => DialogAnswer::Text(text(&event["userInput"]).to_owned()),
                false => DialogAnswer::Accept,
            });
            recording.answers.extend(answer);
        }
        // A page asks before it navigates, and the browser does not.
        "Page.frameStartedNavigating"
            if event["frameId"] == tab
                && matches!(phase, Some(LoadPhase::Idle | LoadPhase::Loading)) =>
        {
            let is_history = text(&event["navigationType"]).starts_with("history");
            recording.add(Gesture {
                input: GestureInput::Move { is_history },
                spot: Spot::default(),
                hovered: Vec::new(),
                is_held: false,
                is_relayed: false,
                tab: tab.to_owned(),
                document: 0,
            });
        }
        _ => {}
    }
    false
}
