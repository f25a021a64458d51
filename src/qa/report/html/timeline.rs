//! Pairs a run's actions with its screenshots.

use super::{Gallery, Picture};
use crate::qa::model::record::{ActionRecord, DecidedBy, Rectangle, Screenshot};
use crate::qa::report::{Report, StepResult};

pub(super) struct StepView<'a> {
    pub step: &'a StepResult,
    pub frames: Vec<Frame<'a>>,
}

/// An action with the screenshot taken before it, or a screenshot with no action.
pub(super) struct Frame<'a> {
    pub action: Option<&'a ActionRecord>,
    pub caption: String,
    pub picture: Option<Picture>,
    pub mark: Option<Rectangle>,
}

impl Frame<'_> {
    /// Returns the thumbnail's SVG view box: the area around the action's target, or else the whole
    /// picture.
    pub(super) fn close_up(&self, picture: &Picture) -> String {
        let width = f64::from(picture.width);
        let height = f64::from(picture.height);
        let Some(mark) = self.mark else { return format!("0 0 {width} {height}") };
        let scale = (1.2 * (mark.width / width).max(mark.height / height)).clamp(0.55, 1.0);
        let start = |centre: f64, whole: f64| {
            (centre - whole * scale / 2.0).clamp(0.0, whole * (1.0 - scale))
        };
        let x = start(mark.x + mark.width / 2.0, width);
        let y = start(mark.y + mark.height / 2.0, height);
        format!("{x:.0} {y:.0} {:.0} {:.0}", width * scale, height * scale)
    }
}

pub(super) fn steps<'a>(report: &'a Report, gallery: &mut Gallery) -> Vec<StepView<'a>> {
    let mut shots = report.screenshots.iter().peekable();
    let mut views = Vec::new();
    // This holds the latest picture until an action changes the page.
    let mut current = None;
    for step in &report.steps {
        let is_in_step = |shot: &Screenshot| shot.step.as_ref().is_none_or(|id| *id == step.id);
        let mut frames: Vec<Frame> = Vec::new();
        for action in step.actions.iter().map(Some).chain([None]) {
            let until = action.map_or(u64::MAX, |action| action.executed_at_ms);
            while let Some(shot) = shots.next_if(|s| is_in_step(s) && s.captured_at_ms <= until) {
                current = gallery.add(&shot.path);
                frames.pop_if(|last| last.action.is_none() && last.picture == current);
                frames.extend(current.map(|picture| frame_without_action(shot, picture)));
            }
            let Some(action) = action else { break };
            let picture = current.take();
            frames.pop_if(|last| last.action.is_none() && last.picture == picture);
            let caption = verb(action);
            let mark = action.target_box;
            frames.push(Frame { action: Some(action), caption, picture, mark });
        }
        views.push(StepView { step, frames });
    }
    views
}

fn frame_without_action<'a>(shot: &Screenshot, picture: Picture) -> Frame<'a> {
    let caption = match shot.phase.as_str() {
        "initial" => "First page".into(),
        phase if phase.starts_with("step_") => "End of the step".into(),
        phase => sentence_case(phase),
    };
    Frame { action: None, caption, picture: Some(picture), mark: None }
}

fn verb(action: &ActionRecord) -> String {
    sentence_case(action.operation.as_deref().unwrap_or(&action.kind))
}

/// Turns `TYPE_TEXT` into `Type text`.
fn sentence_case(name: &str) -> String {
    let mut words = name.to_lowercase().replace('_', " ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

impl ActionRecord {
    pub(super) fn decider(&self) -> &'static str {
        match self.decided_by {
            DecidedBy::Jev => "Jev",
            DecidedBy::Builtin => "built-in",
            DecidedBy::Recording => "recording",
        }
    }
}
