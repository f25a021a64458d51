//! The name of a tool.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! names {
    ($($(#[$about:meta])* $variant:ident = $name:literal,)*) => {
        /// A built-in tool, or whatever else a host, a server or a model has named.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub(crate) enum ToolName {
            $($(#[$about])* $variant,)*
            Other(String),
        }

        impl ToolName {
            pub(crate) fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<&str> for ToolName {
            fn from(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::Other(other.to_owned()),
                }
            }
        }
    };
}

names! {
    ListFiles = "list_files",
    ReadFile = "read_file",
    Grep = "grep",
    Search = "search",
    WriteFile = "write_file",
    WriteFiles = "write_files",
    EditFile = "edit_file",
    Shell = "shell",
    Qa = "qa",
    SetPlan = "set_plan",
    Delegate = "delegate",
    Recall = "recall",
    Skill = "skill",
    Finish = "finish",
    Blocked = "blocked",
    /// The person's own command. No model is offered it.
    UserShell = "user_shell",
}

impl ToolName {
    /// Whether a call changes nothing, not even the session.
    pub(crate) fn only_looks(&self) -> bool {
        use ToolName::{Grep, ListFiles, ReadFile, Recall, Search, Skill};
        matches!(self, ListFiles | ReadFile | Grep | Search | Recall | Skill)
    }
}

impl Default for ToolName {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl From<String> for ToolName {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<ToolName> for String {
    fn from(name: ToolName) -> Self {
        name.as_str().to_owned()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
