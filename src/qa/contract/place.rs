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
