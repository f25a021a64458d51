//! The pages that the suites visit. They show the order of a suite's runs without a clock.

use std::sync::Arc;

use tokio::sync::Barrier;

use crate::support::site::{Reply, Site};

/// Markup, a terminal escape and two commands to GitHub's runner.
pub const HOSTILE: &str =
    "</pre><img src=x onerror=document.title=1>\u{1b}[2J ]]> & ##[error]x\n::error::forged";

fn page(title: &str, body: &str) -> Reply {
    Reply::fragment(&format!(
        "<!doctype html><title>{title}</title><link rel=icon href=data:,>{body}"
    ))
}

fn save_button(script: &str) -> Reply {
    page("Home", &format!("<button onclick=\"{script}\">Save</button>"))
}

/// Starts a site on which every path but those below is an empty page titled Home.
pub fn home_site() -> Site {
    let site = Site::start();
    site.fallback(|_| page("Home", ""));
    site.reply("/never", Reply::never());
    site.reply("/meet", page("Home", "").after_barrier(Arc::new(Barrier::new(2))));
    site.route("/alternate", |requests| {
        let visits = requests.iter().filter(|request| request.path == "/alternate").count();
        page(if visits % 2 == 1 { "Home" } else { "Away" }, "")
    });
    site.route("/first-visit", |requests| {
        let has_cookie = requests.last().unwrap().headers.contains_key("cookie");
        page(if has_cookie { "Again" } else { "Home" }, "").header("set-cookie", "seen=1")
    });
    let text = HOSTILE.replace('&', "&amp;").replace('<', "&lt;");
    site.reply("/hostile", page("Home", &format!("<p>{text}</p><button>Save</button>")));
    site.reply("/stuck-save", save_button("fetch('/never', {method: 'POST'})"));
    site.reply("/endless-script", save_button("for (;;);"));
    site
}
