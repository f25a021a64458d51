//! The settings in `jev.toml`, the project's policy file, and the user's trust in both.

mod policy_file;
mod settings;
mod trust;

pub(crate) use self::policy_file::{DEFAULT_POLICY, PolicyText};
pub(crate) use self::settings::{
    BudgetSettings, McpSettings, Mode, PolicySettings, SETTINGS_FILE, SandboxSettings,
    SecuritySettings, Settings, TEMPLATE, read_optional,
};
pub(crate) use self::trust::{ProjectConfig, private_folder};
