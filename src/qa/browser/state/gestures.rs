//! What a person does in a context's tabs while they record.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Deserialize;

use crate::qa::contract::DialogAnswer;
use crate::qa::model::observation::Node;

const HOUR: Duration = Duration::from_secs(3600);

/// One thing that a person did. It may hold a password, so it has no `Debug`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gesture {
    pub input: GestureInput,
    pub spot: Spot,
    /// The elements that the pointer was over on its way, the latest first.
    #[serde(default)]
    pub hovered: Vec<u32>,
    /// The page has not got it, and keeps all further input back until it is released.
    #[serde(default)]
    pub is_held: bool,
    /// It came of relayed input, so it is older than any gesture that is waiting.
    pub is_relayed: bool,
    #[serde(skip)]
    pub tab: String,
    #[serde(skip)]
    pub document: u64,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum GestureInput {
    /// The person has come to a field.
    Enter,
    /// A field that held `before` now holds `text`.
    Typed {
        text: String,
        before: String,
    },
    Click {
        /// It is the second half of a double click.
        #[serde(default)]
        is_second: bool,
    },
    RightClick,
    Drag {
        to: Spot,
    },
    /// Files were dropped on the page.
    Drop,
    Press {
        key: String,
    },
    /// An option of a native select.
    Choose {
        option: String,
    },
    Point,
    StopPointing,
    /// A press on a field, which came too early for the page to get it.
    RelayPress {
        is_second: bool,
    },
    /// The same for a key.
    RelayKey {
        key: String,
    },
    /// The same for a key that types.
    RelayText {
        text: String,
    },
    /// The person used the address bar or the browser's buttons.
    #[serde(skip)]
    Move {
        is_history: bool,
    },
}

/// Where a gesture was made.
#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct Spot {
    /// The element, and then each one that holds it.
    pub path: Vec<u32>,
    /// The element's text, if that is short.
    pub text: String,
    /// The header of its column.
    pub column: String,
    /// The point, from the element's corner.
    pub offset: (f64, f64),
}

impl Gesture {
    /// Returns the element of the gesture, and then each one that holds it.
    pub(crate) fn nodes<'a>(&self, spot: &'a Spot) -> impl Iterator<Item = Node> + use<'a> {
        let document = self.document;
        spot.path.iter().map(move |&element| Node { document, element })
    }

    pub(crate) fn node(&self) -> Node {
        self.nodes(&self.spot).next().unwrap_or_default()
    }
}

/// The state of a context that a person records in.
#[derive(Default)]
pub(crate) struct Recording {
    relayed: VecDeque<Gesture>,
    waiting: VecDeque<Gesture>,
    /// The person's next click points at something to check.
    pub is_pointing: bool,
    /// The input that is being sent is the person's own, and their page must treat it so.
    pub is_relaying: bool,
    /// The person has finished, so the runner answers dialogs again.
    pub has_ended: bool,
    /// The open dialog is a `prompt`, or else a `confirm`. Other dialogs need no answer.
    pub asks_for_text: Option<bool>,
    /// What the latest `prompt` asked.
    pub question: String,
    pub answers: Vec<DialogAnswer>,
}

impl Recording {
    pub(crate) fn add(&mut self, gesture: Gesture) {
        let queue = if gesture.is_relayed { &mut self.relayed } else { &mut self.waiting };
        let is_typing = |it: &Gesture| matches!(it.input, GestureInput::Typed { .. });
        // A field's latest text is all that counts.
        queue.pop_back_if(|last| {
            is_typing(last) && is_typing(&gesture) && last.node() == gesture.node()
        });
        queue.push_back(gesture);
    }

    pub(crate) fn take(&mut self) -> Option<Gesture> {
        self.relayed.pop_front().or_else(|| self.waiting.pop_front())
    }

    pub(crate) fn forget_moves(&mut self) {
        self.waiting.retain(|it| !matches!(it.input, GestureInput::Move { .. }));
    }

    /// Returns the time for an input event, in seconds since 1970. Chrome trusts the runner's events
    /// as it does a person's, so `person/listen.js` tells them apart by their time.
    pub(crate) fn time_of_input(&self) -> f64 {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        (now + if self.is_relaying { 2 * HOUR } else { HOUR }).as_secs_f64()
    }
}
