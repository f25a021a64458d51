//! Settings from the real environment, then from `./.env`.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use super::files::{self, FileError};
use super::secret::Secret;
use super::sync::lock;

pub(crate) const FILE: &str = ".env";
const LARGEST_FILE: u64 = 1 << 20;
const QUOTES: [char; 3] = ['"', '\'', '`'];

static REMEMBERED: Mutex<Vec<(String, Secret)>> = Mutex::new(Vec::new());

/// Gives a variable that is not set a value for as long as this process lasts. No child gets it.
pub(crate) fn remember(name: &str, value: Secret) {
    lock(&REMEMBERED).push((name.to_owned(), value));
}

fn remembered(name: &str) -> Option<Variable> {
    let found = lock(&REMEMBERED).iter().find(|(known, _)| known == name)?.1.clone();
    Some(Variable { value: found, origin: Origin::Process })
}

/// Where a variable was set. A project's file deserves less trust than the user's environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Process,
    DotEnv,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Variable {
    pub(crate) value: Secret,
    pub(crate) origin: Origin,
}

/// The process's variables over those of a `.env` file. An empty variable counts as unset.
#[derive(Debug, Clone, Default)]
pub(crate) struct Env {
    file: HashMap<String, Secret>,
}

impl Env {
    /// Reads `./.env`, if there is one. `Env::default()` sees the real environment alone.
    pub(crate) fn load() -> Result<Self, FileError> {
        let path = Path::new(FILE);
        // Python projects often keep a virtual environment in a folder of this name.
        if path.is_dir() {
            return Ok(Self::default());
        }
        match files::read_text(path, LARGEST_FILE) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => Ok(Self::parse(&text?)),
        }
    }

    /// Gives the values that the npm package `dotenv` gives, since the app under test may read the
    /// same file with it. `$NAME` is not expanded: that would mangle passwords, and would let a
    /// project's file copy a key out of the real environment. The file belongs to other tools
    /// too, so a line that is no assignment is passed over.
    fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut file = HashMap::new();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            rest = rest.trim_start_matches(is_space);
            let exported = rest.strip_prefix("export").filter(|after| after.starts_with(is_space));
            let exported =
                exported.and_then(|after| assignment(after.trim_start_matches(is_space)));
            if let Some((name, after)) = exported.or_else(|| assignment(rest)) {
                let (written, after) = split_value(after);
                file.insert(name.to_owned(), Secret::new(unquote(written)));
                rest = after;
            }
            rest = rest.split_once('\n').map_or("", |(_, next_line)| next_line);
        }
        Self { file }
    }

    pub(crate) fn get(&self, name: &str) -> Option<Variable> {
        let real = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        real.map(|value| Variable { value: Secret::new(value), origin: Origin::Process })
            .or_else(|| self.in_file(name))
            .or_else(|| remembered(name))
    }

    /// Every value in the text of an env file.
    #[cfg(feature = "harness")]
    pub(crate) fn values_in(text: &str) -> impl Iterator<Item = Secret> + use<> {
        Self::parse(text).file.into_values()
    }

    /// The file's value, even where the real environment has another.
    pub(crate) fn in_file(&self, name: &str) -> Option<Variable> {
        let value = self.file.get(name).filter(|value| !value.expose().trim().is_empty())?;
        Some(Variable { value: value.clone(), origin: Origin::DotEnv })
    }
}

/// Returns true for the characters that JavaScript treats as white space.
fn is_space(character: char) -> bool {
    (character.is_whitespace() && character != '\u{85}') || character == '\u{feff}'
}

/// Returns the name in `NAME=` or `NAME: `, and the text after that.
fn assignment(text: &str) -> Option<(&str, &str)> {
    let after = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let name = &text[..text.len() - after.len()];
    let value = after.trim_start_matches(is_space).strip_prefix('=');
    let value = value.or_else(|| after.strip_prefix(':')?.strip_prefix(is_space))?;
    (!name.is_empty()).then_some((name, value))
}

/// Returns the value at the start of `text`, with any quotes, and the text after it.
fn split_value(text: &str) -> (&str, &str) {
    let trimmed = text.trim_start_matches(is_space);
    match quoted_length(trimmed) {
        Some(length) => trimmed.split_at(length),
        None => text.split_at(text.find(['#', '\n']).unwrap_or(text.len())),
    }
}

/// The length of a value in quotes, which may span lines. Only a comment may follow it.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let mut length = None;
    for (index, _) in text.match_indices(quote).skip(1) {
        let after = text[index + 1..].trim_start_matches(|c| c != '\n' && is_space(c));
        if after.is_empty() || after.starts_with(['#', '\n']) {
            length = Some(index + 1);
        }
        if !text[..index].ends_with('\\') {
            break;
        }
    }
    length
}

/// Removes a value's outer quotes. In double quotes, `\n` and `\r` become line breaks.
fn unquote(written: &str) -> String {
    let written = written.trim_matches(is_space);
    let inner = QUOTES.iter().find_map(|quote| written.strip_prefix(*quote)?.strip_suffix(*quote));
    let value = inner.unwrap_or(written);
    if written.starts_with('"') {
        return value.replace("\\n", "\n").replace("\\r", "\r");
    }
    value.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sample holds random and written files, each with what `dotenv` 18.0.10 made of it.
    #[test]
    fn values_are_those_of_the_dotenv_package() {
        for line in include_str!("../../tests/data/dotenv.jsonl").lines() {
            let (text, expected): (String, HashMap<String, String>) =
                serde_json::from_str(line).unwrap();
            let found = Env::parse(&text).file.into_iter();
            let found = found.map(|(name, value)| (name, value.expose().to_owned()));
            assert_eq!(found.collect::<HashMap<_, _>>(), expected, "{text:?}");
        }
    }

    #[test]
    fn the_real_environment_wins() {
        let env = Env::parse("PATH=file\nONLY_IN_THE_FILE=1");
        assert_eq!(env.get("PATH").unwrap().origin, Origin::Process);
        assert_eq!(env.get("ONLY_IN_THE_FILE").unwrap().origin, Origin::DotEnv);
    }

    #[test]
    fn random_text_never_panics_and_never_hides_an_earlier_line() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a= \"'#\r\n\té".chars().collect();
        for _ in 0..2000 {
            let noise: String = (0..20).map(|_| *random.choice(&alphabet).unwrap()).collect();
            assert_eq!(Env::parse(&format!("K=v\n{noise}")).file["K"], Secret::new("v"));
        }
    }
}
