//! Finds a point of the tab where input reaches an element, through any frames around it.

use serde::Deserialize;
use serde_json::json;

use super::context::Tab;
use super::world::World;
use super::{ActionError, BrowserError, Obstacle};
use crate::qa::model::record::Rectangle;

/// One look without scrolling, then one for each alignment.
const LOOKS: usize = 4;
const MOST_APPROACHES: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, serde::Serialize)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

/// What the pointer must be over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The control itself, enabled, and not another one inside it.
    Control,
    AnyPart,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Aim {
    pub point: Point,
    #[serde(rename = "box")]
    pub area: Rectangle,
    /// The page had to be scrolled to show it.
    pub scrolled: bool,
    hovered: bool,
    /// The point is on its row, and it appears once the pointer is there.
    needs_hover: bool,
    obstacle: Option<Obstacle>,
}

#[derive(Deserialize)]
struct Crossing {
    x: f64,
    y: f64,
    scale: f64,
    obstacle: Option<Obstacle>,
}

impl Tab {
    /// Scrolls the element into view and hit-tests it, without moving the pointer.
    pub(super) async fn locate(
        &self,
        world: &World,
        element: u32,
        reach: Reach,
    ) -> Result<Aim, ActionError> {
        let mut attempt = 0;
        loop {
            let options = json!({ "attempt": attempt, "scroll": attempt > 0, "anyPart": reach == Reach::AnyPart });
            let mut aim: Aim = world.call("aim", json!([element, options])).await?;
            if aim.obstacle.is_none() {
                aim.obstacle = self.lift(&world.frame, &mut aim.point, &mut aim.area).await?;
            }
            attempt += 1;
            match aim.obstacle.take() {
                None => return Ok(Aim { scrolled: aim.scrolled || attempt > 1, ..aim }),
                Some(Obstacle::Covered { .. } | Obstacle::Offscreen) if attempt < LOOKS => {}
                Some(obstacle) => return Err(obstacle.into()),
            }
        }
    }

    /// Turns a frame's coordinates into the tab's, and names anything in the way.
    pub(super) async fn lift(
        &self,
        frame: &str,
        point: &mut Point,
        area: &mut Rectangle,
    ) -> Result<Option<Obstacle>, BrowserError> {
        let (mut frame, mut obstacle) = (frame.to_owned(), None);
        while let Some(parent) = self.parent_of(&frame) {
            let outer = self.world(&parent).await?;
            let crossing: Crossing = outer.call("throughFrame", json!([frame, point])).await?;
            *area = Rectangle {
                x: crossing.x + (area.x - point.x) * crossing.scale,
                y: crossing.y + (area.y - point.y) * crossing.scale,
                width: area.width * crossing.scale,
                height: area.height * crossing.scale,
            };
            *point = Point { x: crossing.x, y: crossing.y };
            (frame, obstacle) = (parent, obstacle.or(crossing.obstacle));
        }
        Ok(obstacle)
    }

    /// Moves the pointer onto the element, until it is still there when the pointer arrives.
    pub(super) async fn approach(
        &self,
        world: &World,
        element: u32,
        reach: Reach,
    ) -> Result<Aim, ActionError> {
        let mut before = self.locate(world, element, reach).await?;
        for _ in 0..MOST_APPROACHES {
            self.move_pointer(before.point).await?;
            let mut aim = self.locate(world, element, reach).await?;
            aim.scrolled |= before.scrolled;
            // Chrome routes input to a frame by a map that lags behind the page.
            let is_routed = aim.hovered || world.frame == self.id;
            if aim.point == before.point && aim.area == before.area && is_routed && !aim.needs_hover
            {
                return Ok(aim);
            }
            before = aim;
        }
        Err(if before.needs_hover { Obstacle::Hidden } else { Obstacle::Moving }.into())
    }
}

impl Aim {
    /// Where the target was on the page as it looked before the action.
    pub(super) fn area_before(&self) -> Option<Rectangle> {
        (!self.scrolled).then_some(self.area)
    }
}
