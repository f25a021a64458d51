//! Finds paths in the tokens of macro calls and attributes, which `syn` does not parse.

use std::sync::LazyLock;

use regex::Regex;
use syn::buffer::{Cursor, TokenBuffer};

/// The keys of `serde` and `schemars` attributes whose string holds a path or a type.
const KEYS_OF_PATHS: [&str; 10] = [
    "default",
    "deserialize_with",
    "from",
    "into",
    "remote",
    "schema_with",
    "serialize_with",
    "skip_serializing_if",
    "try_from",
    "with",
];

static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(::\w+)*").unwrap());
static CONSTANT_IN_FORMAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([A-Z][A-Z0-9_]*)[:}]").unwrap());

pub fn paths_in(tokens: &TokenBuffer) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    scan(tokens.begin(), &mut paths);
    paths
}

fn scan(mut cursor: Cursor, paths: &mut Vec<Vec<String>>) {
    while let Some((_, next)) = cursor.token_tree() {
        cursor = if let Some((inside, _, _, after)) = cursor.any_group() {
            scan(inside, paths);
            after
        } else if let Some((literal, after)) = cursor.literal() {
            let text = literal.to_string();
            paths.extend(CONSTANT_IN_FORMAT.captures_iter(&text).map(|it| vec![it[1].to_owned()]));
            after
        } else if let Some(after) = skip(cursor, "..").or_else(|| skip_other_word(cursor)) {
            after
        } else if cursor.ident().is_some() {
            scan_path(cursor, paths)
        } else {
            next
        };
    }
}

/// Skips a word that begins no path: a field, a method, an associated item or a macro's parameter.
fn skip_other_word(cursor: Cursor) -> Option<Cursor> {
    let after_sign = [".", ">::", "$"].into_iter().find_map(|sign| skip(cursor, sign))?;
    let (word, after) = after_sign.ident()?;
    (word != "crate").then_some(after)
}

/// Reads the path that begins at the cursor, and returns the place after it.
fn scan_path<'a>(start: Cursor<'a>, paths: &mut Vec<Vec<String>>) -> Cursor<'a> {
    let (first, mut cursor) = start.ident().unwrap();
    let mut path = vec![first.to_string()];
    while let Some((word, after)) = skip(cursor, "::").and_then(Cursor::ident) {
        path.push(word.to_string());
        cursor = after;
    }
    let is_followed_by = |signs| skip(cursor, signs).is_some();
    let is_key = path.len() == 1
        && (is_followed_by(":") || is_followed_by("="))
        && !["::", "==", "=>"].into_iter().any(is_followed_by);
    if !is_key {
        paths.push(path);
    } else if KEYS_OF_PATHS.contains(&path[0].as_str())
        && let Some((value, _)) = skip(cursor, "=").and_then(Cursor::literal)
    {
        for found in PATH.find_iter(&value.to_string()) {
            paths.push(found.as_str().split("::").map(str::to_owned).collect());
        }
    }
    cursor
}

/// Returns the place after these signs, if they come next.
fn skip<'a>(cursor: Cursor<'a>, signs: &str) -> Option<Cursor<'a>> {
    signs.chars().try_fold(cursor, |cursor, sign| {
        let (found, after) = cursor.punct()?;
        (found.as_char() == sign).then_some(after)
    })
}
