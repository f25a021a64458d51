//! Imports point one way, and CDP stays in one layer.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::sandbox::repository;

/// Each part of `src/`, and the other parts that it may name.
const LAYERS: [(&str, &[&str]); 10] = [
    ("support", &[]),
    ("demo", &["support"]),
    ("jev", &["support"]),
    ("llm", &["support"]),
    ("program", &["support", "jev"]),
    ("grammar", &["support", "jev", "program"]),
    ("advice", &["support", "jev"]),
    ("qa", &["support", "jev", "llm"]),
    ("harness", &["support", "jev", "llm", "program", "grammar", "advice", "qa"]),
    ("cli", &["support", "demo", "jev", "llm", "program", "grammar", "advice", "qa", "harness"]),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn code(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// The parts that code names from the crate's root, which is `depth` modules above it.
fn parts_named(code: &str, depth: usize) -> Vec<&'static str> {
    let path =
        Regex::new(&format!(r"(?-u:\b)(?:crate::|(?:super::){{{depth},}})([a-z_]+|\{{[^;]*)"));
    let word = Regex::new(r"(?:^|[{,]\s*)([a-z_]+)").unwrap();
    let mut named = Vec::new();
    for found in path.unwrap().captures_iter(code) {
        for first in word.captures_iter(&found[1]) {
            named.extend(LAYERS.iter().map(|layer| layer.0).filter(|part| *part == &first[1]));
        }
    }
    named
}

#[test]
fn every_way_to_name_a_part_is_seen() {
    let code = "use crate::{qa::A, jev}; crate::cli::f(); super::super::harness::B; super::demo";
    assert_eq!(parts_named(code, 2), ["qa", "jev", "cli", "harness"]);
}

#[test]
fn imports_point_one_way() {
    let root = repository("src");
    let mut wrong = Vec::new();
    for file in sources(&root) {
        let place = file.strip_prefix(&root).unwrap();
        let part = place.iter().next().unwrap().to_str().unwrap();
        if ["bin", "lib.rs"].contains(&part) {
            continue;
        }
        let layer = LAYERS.iter().find(|layer| layer.0 == part);
        let (_, allowed) = layer.unwrap_or_else(|| panic!("give src/{part} a place in LAYERS"));
        let depth = place.iter().count() - usize::from(place.ends_with("mod.rs"));
        for named in parts_named(&code(&file), depth) {
            if named != part && !allowed.contains(&named) {
                wrong.push(format!("{} names {named}", place.display()));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn only_the_browser_layer_speaks_cdp() {
    let mut files = sources(&repository("src"));
    files.retain(|file| !file.starts_with(repository("src/qa/browser")));
    files.retain(|file| code(file).contains("chromiumoxide"));
    assert_eq!(files, [] as [PathBuf; 0]);
}
