//! Finds Chrome's executable.

use std::path::{Path, PathBuf};

use crate::qa::browser::error::BrowserError;

/// These start several times faster than a full Chrome, but cannot show a window.
const HEADLESS_SHELLS: [&str; 4] = [
    "/usr/lib/chromium/chromium-headless-shell",
    "chrome-headless-shell",
    "chromium-headless-shell",
    "headless_shell",
];
const BROWSERS: [&str; 10] = [
    "google-chrome-stable",
    "google-chrome",
    "chromium",
    "chromium-browser",
    "chrome",
    "/usr/bin/google-chrome",
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/opt/google/chrome/chrome",
    "/snap/bin/chromium",
];
const MAC_BROWSERS: [&str; 3] = ["Google Chrome", "Chromium", "Google Chrome for Testing"];
const WINDOWS_FOLDERS: [&str; 3] = ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"];

/// Returns the Chrome that the user named, or else the first one on PATH or in the usual places.
pub(crate) fn find_chrome(named: Option<&Path>, headless: bool) -> Result<PathBuf, BrowserError> {
    let from_environment = std::env::var_os("JEV_QA_CHROME_EXECUTABLE");
    let from_environment = from_environment.filter(|path| !path.is_empty()).map(PathBuf::from);
    if let Some(named) = named.map(Path::to_owned).or(from_environment) {
        return which::which(&named).map_err(|_| BrowserError::NotExecutable(named));
    }
    let shells: &[&str] = if headless { &HEADLESS_SHELLS } else { &[] };
    let candidates = shells.iter().chain(&BROWSERS).map(PathBuf::from).chain(desktop_paths());
    candidates.into_iter().find_map(|path| which::which(path).ok()).ok_or(BrowserError::NotFound)
}

fn desktop_paths() -> impl Iterator<Item = PathBuf> {
    let mac_roots = [Some(PathBuf::from("/")), std::env::home_dir()].into_iter().flatten();
    let mac = mac_roots.flat_map(|root| {
        MAC_BROWSERS.map(|name| root.join(format!("Applications/{name}.app/Contents/MacOS/{name}")))
    });
    let windows = WINDOWS_FOLDERS.into_iter().filter_map(std::env::var_os).flat_map(|root| {
        ["Google/Chrome", "Chromium"]
            .map(|product| Path::new(&root).join(product).join("Application/chrome.exe"))
    });
    mac.chain(windows)
}
