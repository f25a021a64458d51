//! Finds, adds and removes our entry in the text of a host's settings file, which is JSON or TOML.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::json_text::{JsonText, Member};
use super::{Host, Part};

const SERVER_NAME: &str = "jev";

#[derive(Debug, Clone, Copy)]
pub(super) struct Slot {
    pub(super) host: Host,
    pub(super) part: Part,
}

impl Slot {
    /// The keys that lead to the list or table that holds our entry.
    pub(super) fn path(self) -> Vec<&'static str> {
        match self.part {
            Part::Hook => vec!["hooks", self.host.event()],
            Part::Mcp if self.is_toml() => vec!["mcp_servers"],
            Part::Mcp => vec!["mcpServers"],
        }
    }

    fn is_toml(self) -> bool {
        (self.host, self.part) == (Host::Codex, Part::Mcp)
    }

    /// The text of a file with no settings.
    pub(super) fn blank(self) -> &'static str {
        match (self.host, self.part) {
            (Host::Codex, Part::Mcp) => "",
            (Host::Cursor, Part::Hook) => "{\n  \"version\": 1\n}\n",
            _ => "{}\n",
        }
    }

    /// An error gives the line number but never the line, which may hold another program's key.
    fn parse(self, text: &str) -> anyhow::Result<Value> {
        if !self.is_toml() {
            return Ok(JsonText::parse(text)?.into_value());
        }
        toml_edit::de::from_str(text).or_else(|error: toml_edit::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
            bail!("{} at line {line}", error.message())
        })
    }

    /// Returns the position and the value of the entry that has our name or runs our hook.
    pub(super) fn find(self, text: &str) -> anyhow::Result<Option<(usize, Value)>> {
        let document = self.parse(text)?;
        let mark = format!("hook run {}", self.host.name());
        let mut members = members(descend(&document, &self.path())).into_iter().enumerate();
        let found = members.find(|(_, (key, value))| match self.part {
            Part::Hook => value.to_string().contains(&mark),
            Part::Mcp => *key == Some(SERVER_NAME),
        });
        Ok(found.map(|(index, (_, value))| (index, value.clone())))
    }

    /// Returns the text with `entry` added, and how many keys of the path were already there.
    pub(super) fn add(self, text: &str, entry: &Value) -> anyhow::Result<(String, usize)> {
        let document = self.parse(text)?;
        let path = self.path();
        let exists =
            |depth: &usize| descend(&document, &path[..*depth]).get(path[*depth]).is_some();
        let depth = (0..path.len()).take_while(exists).count();
        let edited = if self.is_toml() {
            text.to_owned() + &toml_block(text, entry)
        } else {
            let mut key = (self.part == Part::Mcp).then_some(SERVER_NAME);
            let mut value = entry.clone();
            for name in path[depth..].iter().rev() {
                value = key.map_or_else(|| json!([value]), |key| json!({key: value}));
                key = Some(name);
            }
            JsonText::parse(text)?.append(&path[..depth], key, &value)?
        };
        let is_there =
            self.find(&edited).is_ok_and(|found| found.is_some_and(|(_, v)| v == *entry));
        ensure!(
            is_there,
            "`{}` is written in a form that cannot take another entry",
            path.join(".")
        );
        Ok((edited, depth))
    }

    /// Returns the text without our entry. Containers below `kept_depth` go too if that empties
    /// them.
    pub(super) fn remove(self, text: &str, kept_depth: usize) -> anyhow::Result<String> {
        let (index, entry) = self.find(text)?.context("the entry is no longer there")?;
        if self.is_toml() {
            return self.remove_from_toml(text, &entry);
        }
        let document = self.parse(text)?;
        let mut path = self.path();
        let mut member = match self.part {
            Part::Hook => Member::Index(index),
            Part::Mcp => Member::Key(SERVER_NAME),
        };
        while path.len() > kept_depth
            && members(descend(&document, &path)).len() == 1
            && let Some(key) = path.pop()
        {
            member = Member::Key(key);
        }
        let edited = JsonText::parse(text)?.remove(&path, member)?;
        self.parse(&edited).context("the entry cannot be removed cleanly")?;
        Ok(edited)
    }

    fn remove_from_toml(self, text: &str, entry: &Value) -> anyhow::Result<String> {
        let without_block = text.strip_suffix(&toml_block(text, entry));
        if let Some(earlier) = without_block {
            return Ok(earlier.to_owned());
        }
        let mut document: toml_edit::DocumentMut = text.parse()?;
        let servers = document.get_mut("mcp_servers").and_then(|item| item.as_table_like_mut());
        servers
            .and_then(|servers| servers.remove(SERVER_NAME))
            .context("the entry is no longer there")?;
        Ok(document.to_string())
    }
}

/// The entry's values are strings and lists of strings, which TOML writes as JSON does.
fn toml_block(text: &str, entry: &Value) -> String {
    let fields = entry.as_object().into_iter().flatten();
    let lines: String = fields.map(|(name, value)| format!("{name} = {value}\n")).collect();
    let block = format!("\n[mcp_servers.{SERVER_NAME}]\n{lines}");
    if text.contains("\r\n") { block.replace('\n', "\r\n") } else { block }
}

fn descend<'a>(document: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(document, |value, name| &value[name])
}

fn members(container: &Value) -> Vec<(Option<&str>, &Value)> {
    match container {
        Value::Object(fields) => fields.iter().map(|(k, v)| (Some(k.as_str()), v)).collect(),
        Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
        _ => Vec::new(),
    }
}
