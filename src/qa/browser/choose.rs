//! Chooses an option in a native select, a custom one, or a combobox that takes typing.

use std::time::Duration;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::aim::Reach;
use super::context::Tab;
use super::fill::{FieldState, POLL, REACTION_TIME, TextToEnter};
use super::pointer::{ActionResult, ClickKind};
use super::world::World;
use super::{ActionError, Obstacle};
use crate::qa::model::observation::{Control, ListKind};
use crate::support::text::fold_spaces;

/// How long a list that has settled may still take to change, as after a debounce.
const LIST_TIME: Duration = Duration::from_secs(1);
/// Widgets put off their answer to a lost focus, so that a click on an option comes first.
const BLUR_TIME: Duration = Duration::from_millis(350);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Beginning {
    is_open: bool,
    is_chosen: bool,
    has_datalist: bool,
}

#[derive(Default, Deserialize)]
struct Listing {
    found: usize,
    options: Vec<String>,
    /// The text of the field that filters the list, if one has the focus.
    filter: Option<String>,
    option: Option<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    element: u32,
    label: String,
    is_chosen: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenList {
    is_in_the_way: bool,
    takes_escape: bool,
}

/// One search for an option in a custom widget.
struct Chooser<'a> {
    tab: &'a Tab,
    world: &'a World,
    element: u32,
    wanted: &'a str,
    /// How long the page may take to load its options.
    patience: Duration,
    /// Every option that has been seen.
    offered: IndexSet<String>,
    last: Listing,
}

impl Tab {
    /// Chooses an option by its label or value.
    pub(crate) async fn select(
        &self,
        target: &Control,
        entered: &TextToEnter,
        patience: Duration,
    ) -> ActionResult {
        self.choose(target, entered, patience, false).await
    }

    /// Chooses the option with this text. If there is none, the field must keep the text as its value.
    pub(crate) async fn fill_or_select(
        &self,
        target: &Control,
        entered: &TextToEnter,
        patience: Duration,
    ) -> ActionResult {
        let text = entered.text.expose();
        if entered.is_secret || text.is_empty() {
            return self.fill(target.node, entered).await;
        }
        // A click on a suggestion would run the search, which nobody has asked for yet.
        let is_search = target.field.as_ref().and_then(|it| it.list) == Some(ListKind::Suggestions);
        if is_search {
            let area = self.fill(target.node, entered).await?;
            let world = self.world_of(target.node.document)?;
            if self.keeps_text(&world, target.node.element, text).await? {
                return Ok(area);
            }
        }
        self.choose(target, entered, patience, !is_search).await
    }

    async fn choose(
        &self,
        target: &Control,
        entered: &TextToEnter,
        patience: Duration,
        may_keep_text: bool,
    ) -> ActionResult {
        let (world, element) = (&*self.world_of(target.node.document)?, target.node.element);
        let wanted = entered.text.expose();
        let area = self.locate(world, element, Reach::Control).await?.area_before();
        if world.call::<FieldState>("readField", json!([element])).await?.is_native_select {
            return self.choose_native(world, element, wanted).await.map(|()| area);
        }
        let beginning: Beginning = world.call("beginChoice", json!([element, wanted])).await?;
        if beginning.has_datalist {
            self.fill(target.node, entered).await?;
            return self.require_in_datalist(world, element, wanted, patience).await.map(|()| area);
        }
        if !beginning.is_open && !beginning.is_chosen {
            self.press_on(world, element, ClickKind::Single).await?;
        }
        let (offered, last) = Default::default();
        let mut chooser = Chooser { tab: self, world, element, wanted, patience, offered, last };
        let chosen = match beginning.is_chosen {
            true => chooser.close_list().await,
            false => chooser.choose(may_keep_text).await,
        };
        // The list is open now, and another attempt would close it.
        match chosen {
            Err(ActionError::Obstacle(obstacle)) => Err(ActionError::Final(obstacle.to_string())),
            chosen => chosen.map(|()| area),
        }
    }

    async fn choose_native(
        &self,
        world: &World,
        element: u32,
        wanted: &str,
    ) -> Result<(), ActionError> {
        world.call::<FieldState>("focusField", json!([element, false])).await?;
        let before = self.shared.state().log.position();
        self.note_input();
        let chosen = world.call::<Listing>("chooseNativeOption", json!([element, wanted]));
        if let Some(Listing { found, options, .. }) =
            self.unless_leaving(world, chosen).await?.filter(|list| list.found != 1)
        {
            return Err(Obstacle::NoOption { wanted: wanted.into(), found, options }.into());
        }
        let began = Instant::now();
        loop {
            let shown =
                world.call::<Option<String>>("nativeChoiceUndone", json!([element, wanted]));
            let shown = self.unless_leaving(world, shown).await?.flatten();
            match shown.filter(|_| self.shared.state().log.position() == before) {
                None => return self.remember_entry(world, element).await,
                Some(shown) if began.elapsed() > REACTION_TIME => {
                    let reason = format!("\"{wanted}\" was chosen, but it shows \"{shown}\"");
                    return Err(ActionError::Final(reason));
                }
                Some(_) => tokio::time::sleep(POLL).await,
            }
        }
    }

    async fn require_in_datalist(
        &self,
        world: &World,
        element: u32,
        wanted: &str,
        patience: Duration,
    ) -> Result<(), ActionError> {
        let began = Instant::now();
        loop {
            self.settle(patience).await?;
            let options: Vec<String> = world.call("datalistValues", json!([element])).await?;
            if options.iter().any(|option| option == wanted) {
                return Ok(());
            } else if began.elapsed() > LIST_TIME {
                let missing = Obstacle::NoOption { wanted: wanted.into(), found: 0, options };
                return Err(ActionError::Final(missing.to_string()));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Whether typed text is the field's value. A select drops it when it loses the focus.
    async fn keeps_text(
        &self,
        world: &World,
        element: u32,
        text: &str,
    ) -> Result<bool, ActionError> {
        world.call::<()>("leaveCombobox", json!([element])).await?;
        let is_dropped = |field: &FieldState| field.connected && !field.holds(text);
        let Some(field) = self.watch_field(world, element, BLUR_TIME, is_dropped).await? else {
            return Ok(true);
        };
        let is_kept = !is_dropped(&field) && world.call("keepFreeText", json!([element])).await?;
        if is_kept {
            self.remember_entry(world, element).await?;
        }
        Ok(is_kept)
    }
}

impl Chooser<'_> {
    async fn choose(&mut self, may_keep_text: bool) -> Result<(), ActionError> {
        if self.pick(REACTION_TIME, true).await? {
            return Ok(());
        }
        if self.last.filter.is_some() {
            let text = if may_keep_text { self.wanted.into() } else { fold_spaces(self.wanted) };
            self.tab.press_named("Control+a").await?;
            self.tab.send_text(&text).await?;
            let wait = if may_keep_text { LIST_TIME } else { REACTION_TIME };
            if self.pick(wait, false).await?
                || (may_keep_text && self.tab.keeps_text(self.world, self.element, &text).await?)
            {
                return Ok(());
            }
            // A filter may go by something other than the label, so the whole list gets a look.
            self.show_all().await?;
            let filtered = std::mem::take(&mut self.offered);
            if self.pick(LIST_TIME, false).await? {
                return Ok(());
            }
            // A filtered list may have held only a notice that nothing matches.
            if self.offered.is_empty() {
                self.offered = filtered;
            }
        }
        let options = self.offered.iter().cloned().collect();
        Err(Obstacle::NoOption { wanted: self.wanted.into(), found: 0, options }.into())
    }

    async fn look(&mut self) -> Result<(), ActionError> {
        self.last = self.world.call("findOpenOption", json!([self.element, self.wanted])).await?;
        self.offered.extend(self.last.options.iter().cloned());
        Ok(())
    }

    async fn show_all(&mut self) -> Result<(), ActionError> {
        self.look().await?;
        if self.last.filter.is_none() {
            self.tab.press_on(self.world, self.element, ClickKind::Single).await?;
            self.look().await?;
        }
        // In an empty filter, Backspace would take back an earlier choice.
        if self.last.filter.as_ref().is_some_and(|text| !text.is_empty()) {
            self.tab.press_named("Control+a").await?;
            self.tab.press_named("Backspace").await?;
        }
        Ok(())
    }

    /// Clicks the option if the list shows it within `wait`, and says whether it did.
    async fn pick(&mut self, wait: Duration, prefers_filter: bool) -> Result<bool, ActionError> {
        self.tab.settle(self.patience).await?;
        let began = Instant::now();
        let (mut since, mut has_scrolled) = (began, false);
        loop {
            self.look().await?;
            let mut obstacle = None;
            if let Some(option) = self.last.option.take() {
                match self.click(&option).await {
                    Err(ActionError::Obstacle(in_the_way)) => obstacle = Some(in_the_way),
                    clicked => return clicked.map(|()| true),
                }
            } else if self.last.found > 1 {
                let (wanted, options) = (self.wanted.into(), self.last.options.clone());
                obstacle = Some(Obstacle::NoOption { wanted, found: self.last.found, options });
            } else if prefers_filter && self.last.filter.is_some() {
                return Ok(false);
            } else if began.elapsed() < self.patience.max(REACTION_TIME)
                && self.world.call("scrollOptions", json!([self.element, !has_scrolled])).await?
            {
                (since, has_scrolled) = (Instant::now(), true);
                self.world.call::<()>("nextFrame", json!([])).await?;
            }
            if since.elapsed() > if obstacle.is_some() { REACTION_TIME } else { wait } {
                return obstacle.map_or(Ok(false), |obstacle| Err(obstacle.into()));
            }
            tokio::time::sleep(POLL).await;
            self.tab.settle(self.patience).await?;
        }
    }

    async fn click(&self, option: &Listed) -> Result<(), ActionError> {
        let before = self.tab.shared.state().log.position();
        if !option.is_chosen {
            self.tab.press_on(self.world, option.element, ClickKind::Single).await?;
        }
        let (began, mut has_settled) = (Instant::now(), false);
        let asked = json!([self.element, option.label, self.offered]);
        loop {
            let problem = self.world.call::<Option<String>>("choiceProblem", asked.clone());
            let Some(problem) = self.tab.unless_leaving(self.world, problem).await? else {
                return Ok(());
            };
            // Once the app has been told, what comes of it is for the assertions to judge.
            match problem.filter(|_| !self.tab.shared.state().log.wrote_since(before)) {
                None => return self.close_list().await,
                Some(_) if !has_settled => {
                    self.tab.settle(self.patience).await?;
                    has_settled = true;
                }
                Some(problem) if began.elapsed() > REACTION_TIME => {
                    let label = &option.label;
                    return Err(ActionError::Final(format!(
                        "\"{label}\" was clicked, but {problem}"
                    )));
                }
                Some(_) => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// A list of several choices stays open, over the controls below it.
    async fn close_list(&self) -> Result<(), ActionError> {
        let (tab, world) = (self.tab, self.world);
        tab.unless_leaving(world, world.call::<()>("nextFrame", json!([]))).await?;
        let began = Instant::now();
        loop {
            let list = world.call::<OpenList>("openListState", json!([self.element]));
            match tab.unless_leaving(world, list).await?.filter(|list| list.is_in_the_way) {
                None => return Ok(()),
                Some(_) if began.elapsed() < BLUR_TIME => {
                    let left = world.call::<()>("leaveCombobox", json!([self.element]));
                    tab.unless_leaving(world, left).await?;
                    tokio::time::sleep(POLL).await;
                }
                Some(list) if list.takes_escape => return Ok(tab.press_named("Escape").await?),
                Some(_) => return Ok(()),
            }
        }
    }
}
