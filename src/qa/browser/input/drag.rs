//! Drags one element onto another.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams,
    DispatchMouseEventType, MouseButton, SetInterceptDragsParams,
};
use serde_json::json;

use super::aim::HitRule;
use super::dispatch::ActionResult;
use super::mouse::mouse_event;
use crate::qa::browser::error::ActionError;
use crate::qa::browser::page::World;
use crate::qa::browser::tab::{Point, Tab};
use crate::qa::model::observation::Node;

const DRAG_STEPS: u32 = 8;

impl Tab {
    pub(crate) async fn drag(&self, source: Node, destination: Node) -> ActionResult {
        let from = self.world_of(source.document)?;
        let to = self.world_of(destination.document)?;
        self.locate(&to, destination.element, HitRule::AnyPart).await?;
        let start = self.move_pointer_onto(&from, source.element, HitRule::AnyPart).await?;
        self.context.state().drag_data = None;
        self.session.call(SetInterceptDragsParams::new(true)).await?;
        self.note_input();
        let dragged = self.drag_and_release(start.point, &to, destination.element).await;
        self.session.send(SetInterceptDragsParams::new(false));
        match dragged {
            Err(ActionError::Obstacle(obstacle)) => {
                Err(ActionError::Final(format!("the drop target cannot be reached: {obstacle}")))
            }
            other => other.map(|()| start.area_before()),
        }
    }

    async fn drag_and_release(
        &self,
        start: Point,
        world: &World,
        destination: u32,
    ) -> Result<(), ActionError> {
        let end = self.locate(world, destination, HitRule::AnyPart);
        self.mouse_button(true, start, MouseButton::Left, 1).await?;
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
                ..mouse_event(DispatchMouseEventType::MouseMoved, at)
            };
            self.session.call(held).await?;
        }
        world.call::<()>("nextFrame", json!([])).await?;
        // Once a native drag has begun, the page gets drag events in place of the mouse's.
        let data = self
            .context
            .state()
            .drag_data
            .take()
            .and_then(|data| serde_json::from_value(data).ok());
        let Some(data) = data else {
            return Ok(self
                .await_events(vec![self.mouse_button(false, end, MouseButton::Left, 1)])
                .await?);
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
            self.await_events(vec![
                self.session.call(DispatchDragEventParams { r#type, ..enter.clone() }),
            ])
            .await?;
        }
        Ok(())
    }
}
