//! Reads the URLs, origins and file paths that a scenario or a policy holds.

use std::path::{Path, PathBuf};

use url::Url;

/// What the relative URLs and file paths of a scenario are resolved against.
#[derive(Clone, Copy)]
pub(super) struct Locations<'a> {
    pub start_url: &'a Url,
    pub scenario_file: Option<&'a Path>,
}

impl Locations<'_> {
    pub(super) fn file(self, relative: impl AsRef<Path>) -> PathBuf {
        self.scenario_file.and_then(Path::parent).unwrap_or(Path::new("")).join(relative)
    }

    pub(super) fn url(self, origin: Option<&str>, target: &str) -> Result<Url, String> {
        let origin = origin.map(parse_origin).transpose()?;
        resolve_url(Some(origin.as_ref().unwrap_or(self.start_url)), target)
    }
}

/// Returns the URL that replaces the base URL when files are validated without one.
pub(super) fn unknown_base_url() -> Url {
    Url::parse("http://base-url.invalid").expect("the URL is valid")
}

/// Returns true if the text begins with one slash, so that it cannot name another host.
pub(super) fn is_path(text: &str) -> bool {
    text.starts_with('/') && !text[1..].starts_with(['/', '\\', '\t', '\n', '\r'])
}

pub(super) fn resolve_url(base: Option<&Url>, target: &str) -> Result<Url, String> {
    let url = match base {
        _ if !is_path(target) => Url::parse(target),
        Some(base) => base.join(target),
        None => {
            return Err(
                "a path needs a base URL; pass --base-url, or set base_url in jev.toml".into()
            );
        }
    };
    match url {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("a URL must not hold credentials; use a `login` scenario, or network.http_auth in the policy".into())
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => {
            Err("expected a URL that begins with http:// or https://, or a path with one /".into())
        }
    }
}

pub(super) fn parse_origin(text: &str) -> Result<Url, String> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    let url = match Url::parse(text) {
        Ok(url) if is_web(&url) && !text.contains(['*', '{']) => url,
        _ => return Err("expected an http or https origin, such as http://127.0.0.1:3000".into()),
    };
    let origin = url.origin().ascii_serialization();
    if url.as_str().strip_suffix('/') == Some(&origin) {
        Ok(url)
    } else {
        Err(format!("an origin has no path, query or credentials; write {origin}"))
    }
}
