//! How sensitive content is, which decides the models that may see it.

use serde::{Deserialize, Serialize};

/// The tiers are ordered from the least sensitive to the most.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Tier {
    #[default]
    Open,
    Standard,
    Restricted,
    Custom,
}

impl Tier {
    pub(crate) const ALL: [Self; 4] = [Self::Open, Self::Standard, Self::Restricted, Self::Custom];
}
