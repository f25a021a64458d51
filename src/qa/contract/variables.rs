//! The values of `{{name}}` placeholders.

/// The names in view of a step.
#[derive(Debug, Clone, Default)]
pub(crate) struct Variables {}
