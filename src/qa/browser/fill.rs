//! Puts values into fields, and reads them back.

use std::path::Path;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::aim::Reach;
use super::context::Tab;
use super::pointer::{Acted, Press};
use super::settle::READ_PATIENCE;
use super::world::World;
use super::{BrowserError, Hindrance, Obstacle};
use crate::qa::observation::{Control, FieldKind, Node};
use crate::qa::report::Rectangle;
use crate::support::secret::Secret;
use crate::support::text::{fold_spaces, shorten};

/// Longer text is pasted.
const LONGEST_TYPED: usize = 200;
/// Up to here, typing costs less than asking whether the page listens to it.
const LONGEST_ALWAYS_TYPED: usize = 8;
const MOST_SLIDER_KEYS: usize = 1000;
/// How long a widget may take to show what input did to it.
const REACTION_TIME: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);

/// Text for a field.
#[derive(Debug, Clone)]
pub(crate) struct Entered {
    pub text: Secret,
    pub is_secret: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FieldState {
    connected: bool,
    entry: Method,
    value: Option<String>,
    secret: bool,
    read_only: bool,
    focused: bool,
    checked: Option<bool>,
    is_native_select: bool,
    file_sizes: Option<Vec<u64>>,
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

#[derive(Deserialize)]
struct Options {
    found: usize,
    options: Vec<String>,
    element: Option<u32>,
}

impl Tab {
    pub(super) async fn focus(
        &self,
        world: &World,
        element: u32,
        is_secret: bool,
    ) -> Result<(Option<Rectangle>, FieldState), Hindrance> {
        let aim = self.locate(world, element, Reach::Control).await?;
        let mut field: FieldState = world.call("focusField", json!([element, is_secret])).await?;
        // Only a click moves the keyboard's focus into a frame of another process.
        if field.value.is_some()
            && (!field.focused || world.frame != self.id)
            && field.entry != Method::Assign
        {
            self.press_on(world, element, Press::Single).await?;
            field = world.call("focusField", json!([element, is_secret])).await?;
        }
        match field.focused {
            true => Ok((aim.area_before(), field)),
            false if field.connected => Err(Obstacle::Unfocused.into()),
            false => Err(Obstacle::Stale.into()),
        }
    }

    /// Replaces a field's content.
    pub(crate) async fn fill(&self, target: Node, entered: &Entered) -> Acted {
        let (world, element) = (self.world_of(target.document)?, target.element);
        let text = entered.text.expose();
        let (area, field) = self.focus(&world, element, entered.is_secret).await?;
        match field.entry {
            _ if field.read_only => return Err(Obstacle::ReadOnly.into()),
            Method::Slider => self.slide(&world, element, text).await?,
            Method::Assign => {
                self.note_input();
                if !world.call::<bool>("assignValue", json!([element, text])).await? {
                    let formats =
                        "write dates as 2030-01-31, times as 13:30, and keep to its range and step";
                    return Err(Hindrance::Final(format!("it cannot hold \"{text}\"; {formats}")));
                }
            }
            Method::Keys | Method::Paste => self.type_over(&world, element, &field, text).await?,
        }
        self.unless_leaving(&world, world.call::<()>("rememberEntry", json!([element]))).await?;
        Ok(area)
    }

    async fn type_over(
        &self,
        world: &World,
        element: u32,
        field: &FieldState,
        text: &str,
    ) -> Result<(), Hindrance> {
        let before = self.shared.state().log.mark();
        if field.value.as_deref() != Some("") {
            self.press_named("Control+a").await?;
            if text.is_empty() || field.entry == Method::Keys {
                self.press_named("Backspace").await?;
            }
        }
        let agrees = |now: &FieldState| {
            !now.connected || now.value.as_ref().is_none_or(|held| holds(held, text))
        };
        let is_typable = text.chars().count() <= LONGEST_TYPED && !text.contains(char::is_control);
        let is_unheard = text.len() > LONGEST_ALWAYS_TYPED && !world.hears_typing().await?;
        if !is_typable || is_unheard {
            self.insert_text(text).await?;
        } else if !field.secret || !self.paste_secret(world, element, text, agrees).await? {
            self.type_keys(text).await?;
        }
        let Some(now) = self.watch_field(world, element, agrees).await? else { return Ok(()) };
        if !now.connected && !self.shared.state().log.wrote_since(before) {
            return Err(Obstacle::Stale.into());
        }
        match &now.value {
            _ if agrees(&now) => Ok(()),
            Some(held) if !now.secret => {
                Err(Hindrance::Final(format!("after typing it holds \"{}\"", shorten(held, 600))))
            }
            _ => Err(Hindrance::Final("after typing it does not hold the text".to_owned())),
        }
    }

    /// A page that echoes or sends each keystroke would spread prefixes of a secret, which cannot
    /// be recognised and redacted. Says whether the field took the text; if not, it is left empty.
    async fn paste_secret(
        &self,
        world: &World,
        element: u32,
        text: &str,
        agrees: impl Fn(&FieldState) -> bool,
    ) -> Result<bool, BrowserError> {
        self.insert_text(text).await?;
        // Some forms look at a field only when a key comes up.
        self.press_named("End").await?;
        let is_taken =
            self.watch_field(world, element, |_| true).await?.is_none_or(|now| agrees(&now));
        if !is_taken {
            self.press_named("Control+a").await?;
            self.press_named("Backspace").await?;
        }
        Ok(is_taken)
    }

    /// The field once it satisfies `is_done`, or as it stayed. `None` if its page has gone.
    async fn watch_field(
        &self,
        world: &World,
        element: u32,
        is_done: impl Fn(&FieldState) -> bool,
    ) -> Result<Option<FieldState>, BrowserError> {
        let began = Instant::now();
        loop {
            let field =
                self.unless_leaving(world, world.call("readField", json!([element]))).await?;
            if field.as_ref().is_none_or(&is_done) || began.elapsed() > REACTION_TIME {
                return Ok(field);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn slide(&self, world: &World, element: u32, text: &str) -> Result<(), Hindrance> {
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
        Err(Hindrance::Final(format!("its arrow keys do not bring it to \"{text}\"")))
    }

    /// Chooses an option by its label or value.
    pub(crate) async fn select(&self, target: &Control, entered: &Entered) -> Acted {
        let (world, element) = (self.world_of(target.node.document)?, target.node.element);
        let wanted = entered.text.expose();
        let area = self.locate(&world, element, Reach::Control).await?.area_before();
        let field: FieldState = world.call("readField", json!([element])).await?;
        if field.is_native_select {
            world.call::<FieldState>("focusField", json!([element, false])).await?;
            self.note_input();
            let chosen = self
                .unless_leaving(&world, world.call("chooseNativeOption", json!([element, wanted])));
            if let Some(Options { found, options, .. }) =
                chosen.await?.filter(|list: &Options| list.found != 1)
            {
                return Err(Obstacle::NoOption { found, options }.into());
            }
            self.unless_leaving(&world, world.call::<()>("rememberEntry", json!([element])))
                .await?;
            return Ok(area);
        }
        if target.expanded != Some(true) {
            self.press_on(&world, element, Press::Single).await?;
        }
        // The list is open now, and another attempt would close it.
        match self.pick_from_list(&world, element, wanted).await {
            Err(Hindrance::Obstacle(obstacle)) => Err(Hindrance::Final(obstacle.to_string())),
            picked => picked.map(|()| area),
        }
    }

    async fn pick_from_list(
        &self,
        world: &World,
        list: u32,
        wanted: &str,
    ) -> Result<(), Hindrance> {
        let (mut began, mut has_searched) = (Instant::now(), false);
        loop {
            self.settle(READ_PATIENCE).await?;
            let Options { found, options, element } =
                world.call("findOpenOption", json!([list, wanted])).await?;
            let obstacle = match element.filter(|_| found == 1) {
                Some(option) => match self.press_on(world, option, Press::Single).await {
                    Err(Hindrance::Obstacle(obstacle)) => obstacle,
                    pressed => return pressed.map(drop),
                },
                None => Obstacle::NoOption { found, options },
            };
            if found == 0 && !has_searched && world.call("isSearchFocused", json!([list])).await? {
                self.press_named("Control+a").await?;
                self.type_keys(&fold_spaces(wanted)).await?;
                (began, has_searched) = (Instant::now(), true);
            } else if began.elapsed() > REACTION_TIME {
                return Err(obstacle.into());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Leaves a checkbox, switch or radio in this state.
    pub(crate) async fn set_checked(&self, target: Node, wanted: bool) -> Acted {
        let (world, element) = (self.world_of(target.document)?, target.element);
        let field: FieldState = world.call("readField", json!([element])).await?;
        if field.connected && field.checked == Some(wanted) {
            return Ok(None);
        }
        let before = self.shared.state().log.mark();
        let aim = self.press_on(&world, element, Press::Single).await?;
        // Once the app has been told, what comes of it is for the assertions to judge.
        let is_done = |now: &FieldState| {
            !now.connected
                || now.checked != Some(!wanted)
                || self.shared.state().log.wrote_since(before)
        };
        match self.watch_field(&world, element, is_done).await?.as_ref().is_none_or(is_done) {
            true => Ok(aim.area_before()),
            false => Err(Hindrance::Final("it was clicked, and did not change".to_owned())),
        }
    }

    /// Gives a file to a file input, or to the chooser that a click on the target opens.
    pub(crate) async fn upload(&self, target: &Control, file: &Path, size: u64) -> Acted {
        let (world, element) = (self.world_of(target.node.document)?, target.node.element);
        let mut files = SetFileInputFilesParams::new(vec![file.display().to_string()]);
        if target.field.as_ref().is_none_or(|field| field.kind != FieldKind::File) {
            self.shared.state().chooser = None;
            let aim = self.press_on(&world, element, Press::Single).await?;
            let opened = tokio::time::timeout(
                REACTION_TIME,
                self.shared.until(|state| state.chooser.take()),
            );
            let no_chooser =
                |_| Hindrance::Final("it was clicked, and opened no file chooser".to_owned());
            let (session, input) = opened.await.map_err(no_chooser)??;
            files.backend_node_id = Some(BackendNodeId::new(input));
            self.deliver(vec![self.shared.connection.session(&session).call(files)]).await?;
            return Ok(aim.area_before());
        }
        let aim = self.locate(&world, element, Reach::AnyPart).await?;
        if target.disabled {
            return Err(Obstacle::Disabled.into());
        }
        files.object_id = world.handles(&[element]).await?.pop().map(Into::into);
        self.note_input();
        self.deliver(vec![world.session.call(files)]).await?;
        world.release_handles();
        let field = self.watch_field(&world, element, |_| true).await?;
        match field
            .and_then(|field| field.file_sizes)
            .is_some_and(|sizes| sizes.iter().any(|held| *held != size))
        {
            true => Err(Hindrance::Final(
                "Chrome cannot read the file; is it on another machine?".to_owned(),
            )),
            false => Ok(aim.area_before()),
        }
    }

    /// The field to fill again, if the page has undone what was entered into this one.
    pub(crate) async fn lost_entry(&self, filled: Node) -> Result<Option<Node>, BrowserError> {
        let Ok(world) = self.world_of(filled.document) else { return Ok(None) };
        let lost: Option<u32> = world.call("lostEntry", json!([filled.element])).await?;
        Ok(lost.map(|element| Node { element, ..filled }))
    }
}

/// A mask may add punctuation and a prefix, or change the letter case.
fn holds(held: &str, typed: &str) -> bool {
    keeps_amount(held, typed) && keeps_letters(held, typed)
}

/// A number that has lost its sign or its decimal mark is another number.
fn keeps_amount(held: &str, typed: &str) -> bool {
    let is_number =
        typed.trim_start_matches('-').chars().all(|it| it.is_ascii_digit() || ".,".contains(it));
    let fraction =
        typed.rsplit_once(['.', ',']).map(|(_, digits)| digits).filter(|digits| digits.len() < 3);
    let keeps_fraction = fraction.is_none_or(|digits| {
        ['.', ','].iter().any(|mark| held.contains(&format!("{mark}{digits}")))
    });
    !is_number || (keeps_fraction && (!typed.starts_with('-') || held.contains(['-', '−', '('])))
}

fn keeps_letters(held: &str, typed: &str) -> bool {
    let bare =
        |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let (bare_held, bare_typed) = (bare(held), bare(typed));
    let extra = bare_held.strip_suffix(&bare_typed).map(|prefix| (prefix, 3));
    let extra = extra.or(bare_held
        .strip_prefix(&bare_typed)
        .filter(|rest| rest.bytes().all(|digit| digit == b'0'))
        .map(|zeros| (zeros, 4)));
    let is_numeric =
        !bare_typed.is_empty() && bare_held.bytes().all(|digit| digit.is_ascii_digit());
    let is_formatted = held.contains(|letter: char| !letter.is_alphanumeric());
    match extra {
        Some(("", _)) => !bare_typed.is_empty() || held.trim() == typed.trim() || typed.is_empty(),
        Some((extra, most)) => is_numeric && is_formatted && extra.len() <= most,
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_is_allowed_for_but_other_text_is_not() {
        let formatted = [
            ("(555) 010-0199", "5550100199"),
            ("+1 555", "555"),
            ("$12.00", "12"),
            ("AB", "ab"),
            ("1 000,50 €", "1000.50"),
            ("(___)", ""),
        ];
        assert!(formatted.iter().all(|(held, typed)| holds(held, typed)));
        let different = [
            ("oldnew", "new"),
            ("ne", "new"),
            ("old", ""),
            ("", "!!"),
            ("15", "5"),
            ("50", "5"),
            ("1050", "10,50"),
            ("7", "-7"),
        ];
        assert!(!different.iter().any(|(held, typed)| holds(held, typed)));
    }
}
