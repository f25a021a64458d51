//! Puts values into fields, and reads them back.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::aim::Reach;
use super::context::Tab;
use super::formatting::{self, Surface};
use super::pointer::{ActionResult, ClickKind};
use super::world::World;
use super::{ActionError, BrowserError, LogPosition, Obstacle};
use crate::qa::model::observation::Node;
use crate::qa::model::record::Rectangle;
use crate::support::secret::Secret;
use crate::support::text::shorten;

/// Longer text is pasted.
const LONGEST_TYPED: usize = 200;
/// Up to here, typing costs less than asking whether the page listens to it.
const LONGEST_ALWAYS_TYPED: usize = 8;
const MOST_SLIDER_KEYS: usize = 1000;
/// How long a widget may take to show what input did to it.
pub(super) const REACTION_TIME: Duration = Duration::from_secs(3);
/// How long a field may take to show typed text, before another way to enter it is tried.
const ECHO_TIME: Duration = Duration::from_millis(500);
pub(super) const POLL: Duration = Duration::from_millis(20);

/// Text for a field.
#[derive(Debug, Clone)]
pub(crate) struct TextToEnter {
    pub text: Secret,
    pub is_secret: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FieldState {
    pub connected: bool,
    entry: Method,
    value: Option<String>,
    secret: bool,
    read_only: bool,
    focused: bool,
    checked: Option<bool>,
    is_editor: bool,
    pub is_native_select: bool,
    pub takes_several: bool,
    pub file_sizes: Option<Vec<u64>>,
}

impl FieldState {
    /// A field that cannot be read is given the benefit of the doubt.
    pub(super) fn holds(&self, text: &str) -> bool {
        let surface = if self.is_editor { Surface::Editor } else { Surface::Field };
        self.value.as_ref().is_none_or(|held| formatting::holds(held, text, surface))
    }
}

/// An entry that its field rewrote later, or on losing the focus.
#[derive(Deserialize)]
struct Rewritten {
    label: String,
    before: String,
    held: String,
    secret: bool,
    /// It let go of the text on losing the focus, and the text is nowhere else on the page.
    dropped: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    #[default]
    Keys,
    Paste,
    Assign,
    Slider,
}

fn is_typable(text: &str) -> bool {
    text.chars().count() <= LONGEST_TYPED && !text.contains(char::is_control)
}

impl Tab {
    pub(super) async fn focus(
        &self,
        world: &World,
        element: u32,
        is_secret: bool,
    ) -> Result<(Option<Rectangle>, FieldState), ActionError> {
        let aim = self.locate(world, element, Reach::Control).await?;
        let mut field: FieldState = world.call("focusField", json!([element, is_secret])).await?;
        // Only a click moves the keyboard's focus into a frame of another process.
        if field.value.is_some()
            && (!field.focused || world.frame != self.id)
            && field.entry != Method::Assign
        {
            self.press_on(world, element, ClickKind::Single).await?;
            field = world.call("focusField", json!([element, is_secret])).await?;
        }
        match field.focused {
            true => Ok((aim.area_before(), field)),
            false if field.connected => Err(Obstacle::Unfocused.into()),
            false => Err(Obstacle::Stale.into()),
        }
    }

    /// Replaces a field's content.
    pub(crate) async fn fill(&self, target: Node, entered: &TextToEnter) -> ActionResult {
        let (world, element) = (self.world_of(target.document)?, target.element);
        let text = entered.text.expose();
        // The texts are sent to every frame that is searched, so a secret is left out.
        if !entered.is_secret {
            self.remember_typed(text);
        }
        let (area, field) = self.focus(&world, element, entered.is_secret).await?;
        match field.entry {
            _ if field.read_only => return Err(Obstacle::ReadOnly.into()),
            Method::Slider => self.slide(&world, element, text).await?,
            Method::Assign => {
                self.note_input();
                if !world.call::<bool>("assignValue", json!([element, text])).await? {
                    let formats =
                        "write dates as 2030-01-31, times as 13:30, and keep to its range and step";
                    return Err(ActionError::Final(format!(
                        "it cannot hold \"{text}\"; {formats}"
                    )));
                }
            }
            Method::Keys | Method::Paste => self.type_over(&world, element, &field, text).await?,
        }
        self.remember_entry(&world, element).await?;
        Ok(area)
    }

    pub(super) async fn remember_entry(
        &self,
        world: &World,
        element: u32,
    ) -> Result<(), ActionError> {
        self.unless_leaving(world, world.call::<()>("rememberEntry", json!([element]))).await?;
        Ok(())
    }

    /// Types over a selection, as a person does, since some fields refill themselves when emptied.
    async fn type_over(
        &self,
        world: &World,
        element: u32,
        field: &FieldState,
        text: &str,
    ) -> Result<(), ActionError> {
        let before = self.shared.state().log.position();
        let has_written = || self.shared.state().log.wrote_since(before);
        let agrees = |now: &FieldState| !now.connected || now.holds(text);
        let was_empty = field.value.as_deref() == Some("");
        if !was_empty {
            self.press_named("Control+a").await?;
        }
        if text.is_empty() && !was_empty {
            self.press_named("Backspace").await?;
        }
        self.enter_text(world, element, field, text).await?;
        // A mask may ignore the selection, and a field may refuse a lone "-" or ".".
        let may_retry = !was_empty && !text.is_empty() && field.entry == Method::Keys;
        for clears_first in [true, false].into_iter().filter(|_| may_retry) {
            let now = self.watch_field(world, element, ECHO_TIME, agrees).await?;
            if now.is_none_or(|now| agrees(&now) || !now.focused) || has_written() {
                break;
            }
            self.press_named("Control+a").await?;
            if clears_first {
                self.press_named("Backspace").await?;
                self.enter_text(world, element, field, text).await?;
            } else {
                self.insert_text(text).await?;
            }
        }
        let Some(now) = self.watch_field(world, element, REACTION_TIME, agrees).await? else {
            return Ok(());
        };
        if !now.connected && !has_written() {
            return Err(Obstacle::Stale.into());
        }
        match &now.value {
            _ if agrees(&now) => Ok(()),
            Some(held) if !now.secret => Err(ActionError::Final(format!(
                "after typing it holds \"{}\"; give the value as the field shows it",
                shorten(held, 600)
            ))),
            _ => Err(ActionError::Final("after typing it does not hold the text".to_owned())),
        }
    }

    async fn enter_text(
        &self,
        world: &World,
        element: u32,
        field: &FieldState,
        text: &str,
    ) -> Result<(), BrowserError> {
        let is_unheard = text.len() > LONGEST_ALWAYS_TYPED && !world.hears_typing().await?;
        if !is_typable(text) || is_unheard {
            self.insert_text(text).await
        } else if field.secret && self.paste_secret(world, element, text).await? {
            Ok(())
        } else {
            self.type_keys(text).await
        }
    }

    /// Types into whatever has the focus.
    pub(super) async fn send_text(&self, text: &str) -> Result<(), BrowserError> {
        if is_typable(text) { self.type_keys(text).await } else { self.insert_text(text).await }
    }

    /// A page that echoes or sends each keystroke would spread prefixes of a secret, which cannot
    /// be recognised and redacted. Says whether the field took the text; if not, it is left empty.
    async fn paste_secret(
        &self,
        world: &World,
        element: u32,
        text: &str,
    ) -> Result<bool, BrowserError> {
        self.insert_text(text).await?;
        // Some forms look at a field only when a key comes up.
        self.press_named("End").await?;
        let now = self.watch_field(world, element, Duration::ZERO, |_| true).await?;
        let is_taken = now.is_none_or(|now| !now.connected || now.holds(text));
        if !is_taken {
            self.press_named("Control+a").await?;
            self.press_named("Backspace").await?;
        }
        Ok(is_taken)
    }

    /// The field once it satisfies `is_done`, or as it is after `wait`. `None` if its page has gone.
    pub(super) async fn watch_field(
        &self,
        world: &World,
        element: u32,
        wait: Duration,
        is_done: impl Fn(&FieldState) -> bool,
    ) -> Result<Option<FieldState>, BrowserError> {
        let began = Instant::now();
        loop {
            let field =
                self.unless_leaving(world, world.call("readField", json!([element]))).await?;
            if field.as_ref().is_none_or(&is_done) || began.elapsed() > wait {
                return Ok(field);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn slide(&self, world: &World, element: u32, text: &str) -> Result<(), ActionError> {
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let mut visited = Vec::new();
        while visited.len() < MOST_SLIDER_KEYS {
            let field: FieldState = world.call("readField", json!([element])).await?;
            let Some((now, wanted)) = field.value.as_deref().and_then(number).zip(number(text))
            else {
                break;
            };
            if now == wanted {
                return Ok(());
            } else if visited.contains(&now) {
                break;
            }
            visited.push(now);
            self.press_named(if now < wanted { "ArrowRight" } else { "ArrowLeft" }).await?;
            world.call::<()>("nextFrame", json!([])).await?;
        }
        Err(ActionError::Final(format!("its arrow keys do not bring it to \"{text}\"")))
    }

    /// Leaves a checkbox, switch or radio in this state.
    pub(crate) async fn set_checked(&self, target: Node, wanted: bool) -> ActionResult {
        let (world, element) = (self.world_of(target.document)?, target.element);
        let field: FieldState = world.call("readField", json!([element])).await?;
        if field.connected && field.checked == Some(wanted) {
            return Ok(None);
        }
        let before = self.shared.state().log.position();
        let aim = self.press_on(&world, element, ClickKind::Single).await?;
        // Once the app has been told, what comes of it is for the assertions to judge.
        let is_done = |now: &FieldState| {
            !now.connected
                || now.checked != Some(!wanted)
                || self.shared.state().log.wrote_since(before)
        };
        let now = self.watch_field(&world, element, REACTION_TIME, is_done).await?;
        match now.as_ref().is_none_or(is_done) {
            true => Ok(aim.area_before()),
            false => Err(ActionError::Final("it was clicked, and did not change".to_owned())),
        }
    }

    /// Enter would send whatever the fields hold by now.
    pub(super) async fn require_unaltered_entries(
        &self,
        target: Option<Node>,
    ) -> Result<(), ActionError> {
        let world = match target {
            Some(node) => self.world_of(node.document)?,
            None => self.top().await?,
        };
        self.unless_leaving(&world, world.call::<bool>("reviewEntries", json!([]))).await?;
        let altered = self.altered_entry(&world, None).await?;
        altered.map_or(Ok(()), |reason| Err(ActionError::Final(reason)))
    }

    /// Why no click may follow, if a field has changed what was typed into it.
    /// `pressed` is the end of the log before the press that took the focus.
    pub(super) async fn altered_entry(
        &self,
        world: &World,
        pressed: Option<LogPosition>,
    ) -> Result<Option<String>, BrowserError> {
        let rewritten = world.call::<Vec<Rewritten>>("takeRewrittenEntries", json!([]));
        let mut rewritten = self.unless_leaving(world, rewritten).await?.unwrap_or_default();
        // A field that saves its text when it is left may then start afresh.
        if let Some(pressed) = pressed.filter(|_| rewritten.iter().any(|entry| entry.dropped)) {
            let wrote = self.shared.until(|state| state.log.wrote_since(pressed).then_some(()));
            if tokio::time::timeout(ECHO_TIME, wrote).await.is_ok() {
                rewritten.retain(|entry| !entry.dropped);
            }
        }
        let is_altered = |entry: &Rewritten| {
            entry.dropped || formatting::contradicts(&entry.held, &entry.before)
        };
        let altered = rewritten.into_iter().find(is_altered);
        Ok(altered.map(|Rewritten { label, before, held, secret, .. }| {
            let change = match secret {
                true => "its text".to_owned(),
                false => format!("\"{}\" into \"{}\"", shorten(&before, 600), shorten(&held, 600)),
            };
            format!(
                "the field \"{label}\" changed {change} after it was typed; give a value that it \
                 keeps, or press Tab in it first to test that change"
            )
        }))
    }

    /// The field to fill again, if the page has undone what was entered into this one.
    pub(crate) async fn lost_entry(&self, filled: Node) -> Result<Option<Node>, BrowserError> {
        let Ok(world) = self.world_of(filled.document) else { return Ok(None) };
        let lost: Option<u32> = world.call("lostEntry", json!([filled.element])).await?;
        Ok(lost.map(|element| Node { element, ..filled }))
    }
}
