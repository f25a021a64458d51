use super::*;

fn access(permissions: &Permissions, request: &str) -> Access {
    let (method, url) = request.split_once(' ').unwrap();
    permissions.access(method, &url.parse().unwrap())
}

#[test]
fn a_request_needs_a_rule_for_its_origin_method_and_whole_segments() {
    let permissions = policy(
        "network:
          allowed_origins:
            - { origin: 'https://a.test/', methods: [post], path_prefix: api/café/ }
            - { origin: 'https://*.cdn.test' }
            - { origin: '{{base_url}}' }
          drop_origins: [{ origin: 'https://ads.cdn.test' }]",
    )
    .unwrap();
    let allowed = [
        "POST https://a.test/api/caf%C3%A9",
        "POST https://A.test:443/api/café/1?next=%2F",
        "POST https://a.test/api/café/group%2Fapp/100%25/a.%2E",
        "GET http://app.test:3000/a%2F..%2F..%5Cb/%zz",
        "HEAD https://x.y.cdn.test/",
        "GET ws://app.test:3000/socket",
    ];
    let denied = [
        "GET https://a.test/api/café",
        "POST http://a.test/api/café",
        "POST https://a.test:444/api/café",
        "POST https://a.test/api/cafés",
        "POST https://a.test/api/café/../admin",
        "POST https://a.test/api/café/..;/admin",
        "POST https://a.test/api/café/..%2Fadmin",
        "POST https://a.test/api/café/%252e%252e",
        "POST https://a.test/api/café/%zz",
        "POST https://user@a.test/api/café",
        "POST https://evil-a.test/api/café",
        "GET https://cdn.test/",
        "GET https://evilcdn.test/",
        "GET https://x.cdn.test.evil.test/",
        "GET wss://app.test:3000/socket",
        "GET file:///etc/hosts",
    ];
    allowed
        .iter()
        .for_each(|request| assert_eq!(access(&permissions, request), Access::Allow, "{request}"));
    denied
        .iter()
        .for_each(|request| assert_eq!(access(&permissions, request), Access::Deny, "{request}"));
    assert_eq!(access(&permissions, "POST https://ads.cdn.test/hit"), Access::Drop);
    let origins = ["http://app.test:3000", "https://*.cdn.test:443", "https://a.test:443"];
    assert_eq!(permissions.origins().unwrap(), origins);
}

#[test]
fn an_empty_policy_denies_everything_and_an_unrestricted_one_only_other_schemes() {
    assert_eq!(access(&policy("{}").unwrap(), "GET http://a.test/"), Access::Deny);
    assert_eq!(access(&Permissions::unrestricted(), "PUT http://a.test/"), Access::Allow);
    assert_eq!(access(&Permissions::unrestricted(), "GET file:///a"), Access::Deny);
}

#[test]
fn no_spelling_of_a_path_leaves_its_prefix() {
    let permissions =
        policy("network: { allowed_origins: [{ origin: 'http://a.test', path_prefix: /in }] }")
            .unwrap();
    let pieces =
        ["/", "/", "in", "out", ".", "..", "%2e", "%2E", "%2f", "%5c", "\\", "%25", "2e", "%69n"];
    let (mut random, mut allowed) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let path: String =
            (0..random.usize(1..7)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let url: Url = format!("http://a.test/in{path}").parse().unwrap();
        if permissions.access("GET", &url) == Access::Allow {
            // A server that decodes twice and then resolves dots must still be inside.
            let decode = |text: &str| {
                percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
            };
            let served: Url = decode(&decode(url.as_str())).parse().unwrap();
            assert_eq!(served.path_segments().unwrap().next(), Some("in"), "{path}");
            allowed += 1;
        }
    }
    assert!(allowed > 100);
}

#[test]
fn no_spelling_of_a_path_gets_past_a_dropped_prefix() {
    let permissions = policy(
        "network:
          allowed_origins: [{ origin: 'http://a.test' }]
          drop_origins: [{ origin: 'http://a.test', path_prefix: /ads }]",
    )
    .unwrap();
    let found = ["/a%2Fb", "/ads%2Fb", "/a%2F..%2Fads"]
        .map(|path| access(&permissions, &format!("GET http://a.test{path}")));
    assert_eq!(found, [Access::Allow, Access::Drop, Access::Deny]);
}

#[test]
fn every_bad_rule_is_named() {
    let text = "policy_version: 2
identity: { mode: attach }
network:
  allowed_origins:
    - { origin: 'http://a.test/app' }
    - { origin: 'localhost:3000' }
    - { origin: 'http://*' }
    - { origin: 'http://a.test', methods: [FETCH], path_prefix: /a/* }
model_disclosure: { allow_pagetext: true }";
    let errors = policy(text).unwrap_err().errors();
    let found: Vec<_> =
        errors.iter().map(|error| error.split_once(".yaml:").unwrap().1.to_owned()).collect();
    let expected = [
        "2: identity.attach_profile_name",
        "5: network.allowed_origins[0].origin: an origin has no path, query or credentials; write http://a.test",
        "6: network.allowed_origins[1].origin",
        "7: network.allowed_origins[2].origin",
        "8: network.allowed_origins[3].methods[0]",
        "8: network.allowed_origins[3].path_prefix",
        "9: model_disclosure.allow_pagetext: there is no such field; did you mean `allow_page_text`?",
    ];
    assert_lines(&found, &expected);
}

#[test]
fn only_allowed_origins_bypass_the_proxy() {
    let text = "network:
  allowed_origins: [origin: 'https://*.a.test', origin: 'https://x.b.test', origin: 'https://c.test']
  proxy: { url: 'http://proxy.test:3128', bypass: ['https://in.a.test', 'https://*.b.test', 'https://d.test'] }";
    let connections = policy(text).unwrap().connections;
    assert_eq!(connections.direct_origins(), ["https://x.b.test:443", "https://in.a.test:443"]);
    let is_proxied = |url: &str| connections.proxy_for(&url.parse().unwrap()).is_some();
    assert_eq!(["wss://x.b.test/s", "https://out.a.test"].map(is_proxied), [false, true]);
}

#[test]
fn a_way_to_the_app_that_cannot_work_is_refused_without_showing_a_password() {
    for (network, message) in [
        ("proxy: { url: 'http://ann:hunter2@proxy.test' }", "proxy.url: expected an HTTP proxy"),
        ("proxy: { url: 'socks5://proxy.test' }", "proxy.url: expected an HTTP proxy"),
        ("proxy: { url: 'http://proxy.test', username: ann }", "proxy.username: give both"),
        (
            "http_auth: [{ origin: 'http://a.test', username: a, password_env: hunter2! }]",
            "not the password itself",
        ),
        ("trusted_certificates: [none.pem]", "trusted_certificates[0]: cannot read"),
        ("trusted_certificates: [policy.yaml]", "holds no X.509"),
    ] {
        let refusal = policy(&format!("network: {{ {network} }}")).unwrap_err().to_string();
        assert!(refusal.contains(message) && !refusal.contains("hunter2"), "{refusal}");
    }
}
