//! Names a step, and the parts of it, by their position in the scenario file.

use std::fmt;

use super::problems::inside;

/// Where a step stands in its scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Step(usize),
    Cleanup(usize),
}

impl Place {
    pub(crate) fn is_cleanup(self) -> bool {
        matches!(self, Self::Cleanup(_))
    }

    /// Returns the id of a step whose author gave it none. It is not made from the goal, because a
    /// goal may hold a password, and ids are not redacted.
    pub(super) fn default_id(self) -> String {
        match self {
            Self::Step(index) => format!("step-{}", index + 1),
            Self::Cleanup(index) => format!("cleanup-{}", index + 1),
        }
    }

    /// Returns the path of a part of this step in the file, such as `steps/0/assertions/2`.
    pub(super) fn path_of(self, part: Part) -> String {
        match part {
            Part::Step => self.to_string(),
            Part::Request => format!("{self}/request"),
            Part::Assertion(index) => format!("{self}/assertions/{index}"),
            Part::Capture(name) => inside(&format!("{self}/capture"), name),
        }
    }
}

/// Returns true if an id, or a part of an included step's id, only tells the step's position.
pub(crate) fn is_default_id(id: &str) -> bool {
    let mut parts = id.split('.').filter_map(|part| part.split_once('-'));
    parts.any(|(list, number)| matches!(list, "step" | "cleanup") && number.parse::<u32>().is_ok())
}

/// Writes the step's path in the file, such as `steps/0`.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(index) => write!(out, "steps/{index}"),
            Self::Cleanup(index) => write!(out, "cleanup/{index}"),
        }
    }
}

/// A part of a step that a report can point at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part<'a> {
    /// The step as a whole.
    Step,
    Request,
    Assertion(usize),
    Capture(&'a str),
}
