//! Links between the Markdown files, and from them to other files of the repository.

use std::path::Path;

use regex::Regex;

use super::markdown::Page;
use crate::support::sandbox::repository;

/// Returns the targets of the page's links and images, apart from those on the web.
fn relative_links(page: &Page) -> Vec<String> {
    let link = Regex::new(r"(?m)\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)").unwrap();
    let targets = link.captures_iter(&page.prose).map(|found| found.extract::<1>().1[0]);
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

/// Returns the anchors that GitHub gives the page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let mut anchors = Vec::new();
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    for heading in headings.filter_map(|line| line.trim_start_matches('#').strip_prefix(' ')) {
        let is_dropped = |mark: char| !mark.is_alphanumeric() && !"_ -".contains(mark);
        let plain = heading.replace(is_dropped, "").to_lowercase().replace(' ', "-");
        let mut anchor = plain.clone();
        let mut repeats = 0;
        while anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{plain}-{repeats}");
        }
        anchors.push(anchor);
    }
    anchors
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let mut target = Path::new(&page.path).to_owned();
    if !file.is_empty() {
        target.pop();
        target.push(file);
    }
    let target = target.to_str().unwrap();
    repository(target).exists()
        && (anchor.is_empty() || anchors(&Page::read(target)).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let links = relative_links(&page).into_iter().filter(|link| !resolves(&page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.path)));
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let page = Page::read("docs/running.md");
    for link in ["#verdicts", "traffic.md#the-apps-origins", "../schemas"] {
        assert!(resolves(&page, link), "{link}");
    }
    for link in ["#no-such-heading", "traffic.md#verdicts", "no-such-page.md"] {
        assert!(!resolves(&page, link), "{link}");
    }
}

#[test]
fn the_index_lists_every_page() {
    let listed = relative_links(&Page::read("docs/README.md"));
    for page in Page::all() {
        if let Some(name) = page.path.strip_prefix("docs/") {
            let is_listed = name == "README.md" || listed.iter().any(|link| link == name);
            assert!(is_listed, "add {name} to docs/README.md");
        }
    }
}
