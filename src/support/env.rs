//! Settings from the real environment, then from `./.env`.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::files::{self, FileError};
use super::secret::Secret;

const LARGEST_FILE: u64 = 1 << 20;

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
        let path = Path::new(".env");
        // Python projects often keep a virtual environment in a folder of this name.
        if path.is_dir() {
            return Ok(Self::default());
        }
        match files::read_text(path, LARGEST_FILE) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => Ok(Self::parse(&text?)),
        }
    }

    /// Values are literal. `$NAME` is not expanded: that would mangle passwords, and would let a
    /// project's file copy a key out of the real environment. The file belongs to other tools
    /// too, so a line that is no assignment is passed over.
    fn parse(text: &str) -> Self {
        let mut file = HashMap::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
            let assignment = line.split_once('=').filter(|_| !line.trim_start().starts_with('#'));
            let Some((name, value)) = assignment else {
                rest = next;
                continue;
            };
            let start = line.len() - value.trim_start().len();
            let (value, after) = quoted(&rest[start..]).unwrap_or((unquoted(value), next));
            let name = name.trim().trim_start_matches("export ").trim();
            file.insert(name.to_owned(), Secret::new(value.replace("\r\n", "\n")));
            rest = after;
        }
        Self { file }
    }

    pub(crate) fn get(&self, name: &str) -> Option<Variable> {
        let real = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        real.map(|value| Variable { value: Secret::new(value), origin: Origin::Process })
            .or_else(|| self.in_file(name))
    }

    /// The file's value, even where the real environment has another.
    pub(crate) fn in_file(&self, name: &str) -> Option<Variable> {
        let value = self.file.get(name).filter(|value| !value.expose().trim().is_empty())?;
        Some(Variable { value: value.clone(), origin: Origin::DotEnv })
    }
}

/// A value in quotes, which may span lines, and the text after its last line.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let body = &text[1..];
    body.match_indices(quote).find_map(|(end, _)| {
        let (tail, after) = body[end + 1..].split_once('\n').unwrap_or((&body[end + 1..], ""));
        (tail.trim().is_empty() || tail.trim_start().starts_with('#'))
            .then(|| (&body[..end], after))
    })
}

fn unquoted(value: &str) -> &str {
    value.split_once(" #").map_or(value, |(value, _)| value).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_literal_in_a_file_as_people_save_it() {
        let env = Env::parse(
            "# A=0\r\nA=p$HOME#1 # note\r\nexport B = \"x # y\" # note\r\nnot an assignment\n\
             C='two\r\nD=lines'\nE=\nF=\"open\nG=é",
        );
        let value = |name| env.in_file(name).map(|found| found.value.expose().to_owned());
        let found = ["A", "B", "C", "D", "E", "F", "G"].map(value);
        let expected = [
            Some("p$HOME#1"),
            Some("x # y"),
            Some("two\nD=lines"),
            None,
            None,
            Some("\"open"),
            Some("é"),
        ];
        assert_eq!(found, expected.map(|value| value.map(str::to_owned)));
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
