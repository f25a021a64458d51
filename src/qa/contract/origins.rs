//! Decides which origins are the app's own.

use url::Url;

use super::Scenario;
use super::origin_pattern::OriginPattern;
use super::problems::{Findings, inside};

/// The site of the start URL, and the scenario's `app_origins`.
#[derive(Debug, Clone)]
pub(crate) struct AppOrigins {
    site: Option<String>,
    listed: Vec<OriginPattern>,
}

impl AppOrigins {
    pub(super) fn new(
        scenario: &Scenario,
        start_url: &Url,
        base_url: Option<&Url>,
        findings: &mut Findings,
    ) -> Self {
        let listed = scenario.app_origins.iter().enumerate().filter_map(|(index, text)| {
            let report = |message| findings.error(&inside("app_origins", index), message);
            OriginPattern::parse(text, base_url).map_err(report).ok()
        });
        Self { site: site_of(start_url), listed: listed.collect() }
    }

    /// Returns true if this is a web URL that is not the app's. A `blob:` URL has the origin that
    /// made it.
    pub(crate) fn is_foreign(&self, url: &Url) -> bool {
        let Ok(origin) = Url::parse(&url.origin().ascii_serialization()) else { return false };
        site_of(&origin) != self.site && !self.listed.iter().any(|it| it.covers(&origin))
    }
}

/// Returns the registrable domain, or else the host, since an IP address or `localhost` has none.
fn site_of(url: &Url) -> Option<String> {
    url.domain().and_then(psl::domain_str).or(url.host_str()).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_app_is_its_site_and_the_origins_that_it_lists() {
        let app_origins = vec!["https://api.other.com".into(), "https://*.cdn.net".into()];
        let scenario = Scenario { app_origins, ..Scenario::default() };
        let cases = [
            ("https://app.shop.co.uk", "http://api.shop.co.uk:8080", false),
            ("https://app.shop.co.uk", "https://bank.co.uk", true),
            ("https://shop.com", "https://evilshop.com", true),
            ("https://mine.github.io", "https://theirs.github.io", true),
            ("http://localhost:3000", "http://localhost:4000", false),
            ("http://127.0.0.1:3000", "http://localhost:3000", true),
            ("http://127.0.0.1", "http://10.0.0.1", true),
            ("https://shop.com", "https://api.other.com:443/a", false),
            ("https://shop.com", "https://api.other.com:444", true),
            ("https://shop.com", "https://www.other.com", true),
            ("https://shop.com", "https://a.b.cdn.net", false),
            ("https://shop.com", "https://evilcdn.net", true),
            ("https://shop.com", "blob:https://ads.com/1", true),
            ("https://shop.com", "webpack-internal:///./a.js", false),
        ];
        for (start, address, is_foreign) in cases {
            let start = start.parse().unwrap();
            let app = AppOrigins::new(&scenario, &start, None, &mut Findings::default());
            assert_eq!(app.is_foreign(&address.parse().unwrap()), is_foreign, "{address}");
        }
    }
}
