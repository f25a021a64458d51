//! Trusted mouse input: clicks, hovering, dragging and the wheel.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams,
    DispatchMouseEventType, MouseButton, SetInterceptDragsParams,
};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::aim::{Aim, Point, Reach};
use super::connection::Pending;
use super::context::Tab;
use super::error::unless_gone;
use super::state::Phase;
use super::world::World;
use super::{ActionError, BrowserError, Obstacle};
use crate::qa::model::observation::Node;
use crate::qa::model::record::Rectangle;

const DRAG_STEPS: u32 = 8;
const SHARE_SCROLLED: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClickKind {
    Single,
    Double,
    Right,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Delivered,
    /// It landed on something else, and was stopped before that could see it.
    Cancelled,
    Unseen,
    /// The page swapped the target for a copy between press and release.
    Replaced,
}

/// Each action returns where its target was, unless the page had to be scrolled to it.
pub(crate) type ActionResult = Result<Option<Rectangle>, ActionError>;

fn mouse(kind: DispatchMouseEventType, at: Point) -> DispatchMouseEventParams {
    DispatchMouseEventParams::new(kind, at.x, at.y)
}

impl Tab {
    pub(super) fn note_input(&self) {
        self.shared.state().last_input = Some(Instant::now());
    }

    /// Waits for input that is on its way. It may well close the tab that gets it.
    pub(super) async fn deliver(&self, events: Vec<Pending>) -> Result<(), BrowserError> {
        unless_gone(futures::future::try_join_all(events).await).map(drop)
    }

    pub(super) fn move_pointer(&self, to: Point) -> Pending {
        self.session.call(mouse(DispatchMouseEventType::MouseMoved, to))
    }

    fn button(&self, is_down: bool, at: Point, button: MouseButton, count: i64) -> Pending {
        use DispatchMouseEventType::{MousePressed, MouseReleased};
        let held = if button == MouseButton::Right { 2 } else { 1 };
        self.session.call(DispatchMouseEventParams {
            button: Some(button),
            buttons: Some(if is_down { held } else { 0 }),
            click_count: Some(count),
            ..mouse(if is_down { MousePressed } else { MouseReleased }, at)
        })
    }

    pub(crate) async fn click(&self, target: Node, press: ClickKind) -> ActionResult {
        let world = self.world_of(target.document)?;
        Ok(self.press_on(&world, target.element, press).await?.area_before())
    }

    /// Checks that the element could be clicked, and sends nothing.
    pub(crate) async fn reach(&self, target: Node) -> ActionResult {
        let world = self.world_of(target.document)?;
        Ok(self.locate(&world, target.element, Reach::Control).await?.area_before())
    }

    pub(super) async fn press_on(
        &self,
        world: &World,
        element: u32,
        press: ClickKind,
    ) -> Result<Aim, ActionError> {
        let aim = self.approach(world, element, Reach::Control).await?;
        let has_entries: bool = world.call("beginPress", json!([element])).await?;
        let before = self.shared.state().log.position();
        self.note_input();
        let button = if press == ClickKind::Right { MouseButton::Right } else { MouseButton::Left };
        let counts = 1..=if press == ClickKind::Double { 2 } else { 1 };
        let strokes = counts.flat_map(|count| [(true, count), (false, count)]);
        let mut events =
            strokes.map(|(is_down, count)| self.button(is_down, aim.point, button.clone(), count));
        let mut altered = None;
        if has_entries {
            // The press takes the focus from a field, which may then change its value.
            self.deliver(events.next().into_iter().collect()).await?;
            altered = self.altered_entry(world, Some(before)).await?;
        }
        if altered.is_some() {
            self.unless_leaving(world, world.call::<()>("cancelPress", json!([]))).await?;
        }
        self.deliver(events.collect()).await?;
        let outcome = self.unless_leaving(world, world.call("pressOutcome", json!([]))).await?;
        if let Some(reason) = altered {
            return Err(ActionError::Final(reason));
        }
        match outcome.unwrap_or(Outcome::Delivered) {
            Outcome::Delivered => Ok(aim),
            Outcome::Replaced if self.shared.state().log.wrote_since(before) => Ok(aim),
            Outcome::Cancelled | Outcome::Replaced => Err(Obstacle::Stale.into()),
            Outcome::Unseen => {
                Err(ActionError::Final("the click was sent, but did not reach it".into()))
            }
        }
    }

    /// The answer of a document that has had input, unless that input ended the document.
    pub(super) async fn unless_leaving<T>(
        &self,
        world: &World,
        answer: impl Future<Output = Result<T, BrowserError>>,
    ) -> Result<Option<T>, BrowserError> {
        let leaving = self.shared.until(|state| {
            let is_leaving =
                |id| state.frames.get(id).is_none_or(|frame| frame.phase == Phase::Navigating);
            (is_leaving(&world.frame) || is_leaving(&self.id)).then_some(())
        });
        tokio::select! {
            biased;
            answer = answer => unless_gone(answer),
            leaving = leaving => leaving.map(|()| None),
        }
    }

    pub(crate) async fn hover(&self, target: Node) -> ActionResult {
        let world = self.world_of(target.document)?;
        let aim = self.locate(&world, target.element, Reach::AnyPart).await?;
        self.note_input();
        self.move_pointer(aim.point).await?;
        match self.approach(&world, target.element, Reach::AnyPart).await {
            // What the pointer brought up may have changed the target's own text.
            Ok(_) | Err(ActionError::Obstacle(Obstacle::Stale)) => Ok(aim.area_before()),
            Err(hindrance) => Err(hindrance),
        }
    }

    pub(crate) async fn drag(&self, source: Node, destination: Node) -> ActionResult {
        let (from, to) = (self.world_of(source.document)?, self.world_of(destination.document)?);
        self.locate(&to, destination.element, Reach::AnyPart).await?;
        let start = self.approach(&from, source.element, Reach::AnyPart).await?;
        self.shared.state().drag = None;
        self.session.call(SetInterceptDragsParams::new(true)).await?;
        self.note_input();
        let carried = self.carry(start.point, &to, destination.element).await;
        self.session.send(SetInterceptDragsParams::new(false));
        match carried {
            Err(ActionError::Obstacle(obstacle)) => Err(ActionError::Final(format!(
                "the place to drop it cannot be reached: {obstacle}"
            ))),
            other => other.map(|()| start.area_before()),
        }
    }

    async fn carry(
        &self,
        start: Point,
        world: &World,
        destination: u32,
    ) -> Result<(), ActionError> {
        let end = self.locate(world, destination, Reach::AnyPart);
        self.button(true, start, MouseButton::Left, 1).await?;
        let end = end.await?.point;
        for step in 1..=DRAG_STEPS {
            let share = f64::from(step) / f64::from(DRAG_STEPS);
            let at = Point {
                x: start.x + (end.x - start.x) * share,
                y: start.y + (end.y - start.y) * share,
            };
            let held = DispatchMouseEventParams {
                button: Some(MouseButton::Left),
                buttons: Some(1),
                ..mouse(DispatchMouseEventType::MouseMoved, at)
            };
            self.session.call(held).await?;
        }
        world.call::<()>("nextFrame", json!([])).await?;
        // Once a native drag has begun, the page gets drag events in place of the mouse's.
        let data =
            self.shared.state().drag.take().and_then(|data| serde_json::from_value(data).ok());
        let Some(data) = data else {
            return Ok(self.deliver(vec![self.button(false, end, MouseButton::Left, 1)]).await?);
        };
        use DispatchDragEventType::{DragEnter, DragOver, Drop};
        let enter = DispatchDragEventParams {
            r#type: DragEnter,
            x: end.x,
            y: end.y,
            data,
            modifiers: None,
        };
        for r#type in [DragEnter, DragOver, Drop] {
            self.deliver(vec![
                self.session.call(DispatchDragEventParams { r#type, ..enter.clone() }),
            ])
            .await?;
        }
        Ok(())
    }

    /// Turns the wheel over a container, or else over the page.
    pub(crate) async fn scroll(&self, container: Option<Node>, is_down: bool) -> ActionResult {
        let top = self.top().await?;
        let viewport: Rectangle = top.call("size", json!([])).await?;
        let (at, height) = match container {
            Some(node) => {
                let aim = self
                    .locate(&*self.world_of(node.document)?, node.element, Reach::AnyPart)
                    .await?;
                (aim.point, aim.area.height.min(viewport.height))
            }
            None => (top.call("pageWheelPoint", json!([])).await?, viewport.height),
        };
        self.note_input();
        let wheel = DispatchMouseEventParams {
            delta_x: Some(0.0),
            delta_y: Some(height * if is_down { SHARE_SCROLLED } else { -SHARE_SCROLLED }),
            ..mouse(DispatchMouseEventType::MouseWheel, at)
        };
        self.session.call(wheel).await?;
        // The scroll is applied in one frame, and the page's listeners run in the next.
        for _ in 0..2 {
            unless_gone(top.call::<()>("nextFrame", json!([])).await)?;
        }
        Ok(None)
    }

    /// Takes a container, or else the page or its main pane, as far as it goes.
    pub(crate) async fn scroll_to_end(
        &self,
        container: Option<Node>,
        is_down: bool,
        patience: Duration,
    ) -> ActionResult {
        let Some(world) = self.begin_scroll(container).await? else { return Ok(None) };
        let stride =
            || self.unless_leaving(&world, world.call("scrollOneStride", json!([is_down])));
        let mut first_end = None;
        while stride().await? == Some(true) {
            self.note_input();
            loop {
                self.unless_leaving(&world, world.call::<()>("nextFrame", json!([]))).await?;
                if stride().await? != Some(true) {
                    break;
                }
            }
            // A list may load more when its end comes into view.
            self.unless_leaving(&world, world.call::<()>("nextFrame", json!([]))).await?;
            self.settle(patience).await?;
            if first_end.get_or_insert_with(Instant::now).elapsed() > patience {
                return Err(ActionError::Final(
                    "it keeps loading more; write `Scroll down` or `Scroll to \"…\"`".to_owned(),
                ));
            }
        }
        Ok(None)
    }

    /// The document that has something to scroll: a frame's, if the page itself has nothing.
    async fn begin_scroll(
        &self,
        container: Option<Node>,
    ) -> Result<Option<Arc<World>>, ActionError> {
        if let Some(node) = container {
            let world = self.world_of(node.document)?;
            self.locate(&world, node.element, Reach::AnyPart).await?;
            world.call::<bool>("beginScroll", json!([node.element])).await?;
            return Ok(Some(world));
        }
        for frame in self.frames().iter().filter(|frame| !self.is_navigating(frame)) {
            let world = self.whole_world(frame).await?;
            if world.call("beginScroll", json!([null])).await? {
                return Ok(Some(world));
            }
        }
        Ok(None)
    }

    /// Scrolls through every list, then the page, until the words are in the document.
    pub(crate) async fn scroll_to(&self, words: &str) -> Result<bool, BrowserError> {
        for frame in self.frames() {
            if self.is_navigating(&frame) {
                continue;
            }
            let world = self.whole_world(&frame).await?;
            let mut progress: String = world.call("sweepFor", json!([words, true])).await?;
            while progress == "moved" {
                world.call::<()>("nextFrame", json!([])).await?;
                self.settle(super::settle::READ_PATIENCE).await?;
                progress = world.call("sweepFor", json!([words, false])).await?;
            }
            if progress == "found" {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
