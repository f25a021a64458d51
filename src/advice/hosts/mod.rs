//! The coding agents that can host Jev: where their settings are, and what we add to them.

pub(crate) mod hook;
pub(crate) mod install;
mod json_text;
mod settings_text;

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const HOOK_TIMEOUT_SECONDS: u32 = 10;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Host {
    ClaudeCode,
    Codex,
    Cursor,
    GeminiCli,
    CommandCode,
}

/// The two things that we add to a host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Hook,
    Mcp,
}

/// How a host starts this program, so that every process shares one key and one ledger.
pub(crate) struct Launcher {
    pub(crate) program: String,
    pub(crate) home: String,
    /// Some hosts hand a server only the variables that its entry names.
    pub(crate) key_variable: String,
}

impl Host {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn event(self) -> &'static str {
        match self {
            Self::Cursor => "beforeShellExecution",
            Self::GeminiCli => "BeforeTool",
            _ => "PreToolUse",
        }
    }

    /// Returns the project's settings file, or the user's if `project` is `None`.
    pub(crate) fn file(self, part: Part, project: Option<&Path>) -> anyhow::Result<PathBuf> {
        let relative = match (self, part, project) {
            (Self::ClaudeCode, Part::Hook, _) => ".claude/settings.json",
            (Self::ClaudeCode, Part::Mcp, None) => ".claude.json",
            (Self::ClaudeCode | Self::CommandCode, Part::Mcp, Some(_)) => ".mcp.json",
            (Self::Codex, Part::Hook, _) => ".codex/hooks.json",
            (Self::Codex, Part::Mcp, _) => ".codex/config.toml",
            (Self::Cursor, Part::Hook, _) => ".cursor/hooks.json",
            (Self::Cursor, Part::Mcp, _) => ".cursor/mcp.json",
            (Self::GeminiCli, ..) => ".gemini/settings.json",
            (Self::CommandCode, Part::Hook, _) => ".commandcode/settings.json",
            (Self::CommandCode, Part::Mcp, None) => ".commandcode/mcp.json",
        };
        if let Some(project) = project {
            return Ok(project.join(relative));
        }
        let moved_to = match self {
            Self::ClaudeCode => std::env::var_os("CLAUDE_CONFIG_DIR"),
            Self::Codex => std::env::var_os("CODEX_HOME"),
            _ => None,
        };
        Ok(match moved_to.filter(|folder| !folder.is_empty()) {
            Some(folder) => {
                std::path::absolute(folder)?.join(relative.rsplit('/').next().unwrap_or(relative))
            }
            None => std::env::home_dir().context("HOME is not set")?.join(relative),
        })
    }

    /// Returns the entry for the host's list of hooks, or for the key `jev` among its MCP servers.
    pub(crate) fn entry(self, part: Part, launcher: &Launcher) -> anyhow::Result<Value> {
        match part {
            Part::Hook => self.hook_entry(launcher),
            Part::Mcp => Ok(self.server_entry(launcher)),
        }
    }

    fn hook_entry(self, launcher: &Launcher) -> anyhow::Result<Value> {
        let Launcher { program, home, .. } = launcher;
        let mut command =
            shlex::try_join([program, "--runtime-home", home, "hook", "run", self.name()])?;
        let (matcher, timeout) = match self {
            Self::Cursor => {
                return Ok(json!({"command": command, "timeout": HOOK_TIMEOUT_SECONDS}));
            }
            Self::ClaudeCode => ("Bash|PowerShell", HOOK_TIMEOUT_SECONDS),
            Self::Codex => ("Bash", HOOK_TIMEOUT_SECONDS),
            Self::CommandCode => ("^(shell|powershell)$", HOOK_TIMEOUT_SECONDS),
            Self::GeminiCli => {
                // Its payload never says whether a person is approving commands.
                command += " --when always";
                ("run_shell_command", HOOK_TIMEOUT_SECONDS * 1000)
            }
        };
        let hook = json!({"type": "command", "command": command, "timeout": timeout});
        Ok(json!({"matcher": matcher, "hooks": [hook]}))
    }

    fn server_entry(self, launcher: &Launcher) -> Value {
        let Launcher { program, home, key_variable: name } = launcher;
        let (field, forwarding) = match self {
            Self::Codex => ("env_vars", json!([name])),
            Self::Cursor => ("env", json!({name: format!("${{env:{name}}}")})),
            Self::GeminiCli => ("env", json!({name: format!("${{{name}}}")})),
            Self::ClaudeCode | Self::CommandCode => {
                ("env", json!({name: format!("${{{name}:-}}")}))
            }
        };
        json!({"command": program, "args": ["--runtime-home", home, "mcp"], field: forwarding})
    }
}
