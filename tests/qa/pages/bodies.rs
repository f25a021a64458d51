//! Bodies as apps send them: compressed, in a legacy charset, as a list, or with very long ids.

use super::Case;

fn saving(checks: &str) -> String {
    format!(r#"goal: 'Click "Save"', assertions: [{checks}]"#)
}

fn sent(payload: &str) -> String {
    format!(
        "{{kind: network, method: POST, path: /save, expected_status: 200, payload_contains: {payload}}}"
    )
}

#[test]
fn a_compressed_list_is_read() {
    for (coding, holder) in [("gzip", "blob"), ("deflate", "arrayBuffer")] {
        let case = Case::new(&format!(
            r#"<button onclick="new Response(new Blob([JSON.stringify([{{title: 'Ada'}}])]).stream().pipeThrough(new CompressionStream('{coding}')))
            .{holder}().then((body) => fetch('/save', {{method: 'POST', headers: {{'content-encoding': '{coding}'}}, body}}))">Save</button>"#
        ));
        case.step(&saving(&sent("[{title: Ada}]"))).passes();
        case.step(&saving(&sent("[{title: Bo}]"))).ends("fail", "$[0].title");
    }
}

#[test]
fn a_form_is_read_in_the_charset_of_its_page_or_its_own() {
    let form = |more: &str| {
        format!(
            "<form method=post action=/save {more}><input name=n value='M&uuml;ller'><button>Save</button></form>"
        )
    };
    let legacy = "url: '/old?type=text/html;charset=windows-1252',";
    let cases = [
        (legacy, ""),
        (legacy, "enctype=multipart/form-data"),
        (legacy, "accept-charset=utf-8"),
        ("", "accept-charset=iso-8859-15"),
    ];
    for (url, attribute) in cases {
        let case = Case::new(&form(attribute));
        case.site.page("/old", &form(attribute));
        case.step(&format!("{url} {}", saving(&sent("{n: Müller}")))).passes();
    }
}

#[test]
fn a_response_and_a_download_are_read_in_their_declared_charset() {
    // The server sends UTF-8, so these are the letters that its bytes have in the declared charset.
    let file = "/a.csv?body=%C3%A9&type=text/csv;charset=windows-1252&header=content-disposition:attachment";
    let case = Case::new(&format!(
        r#"<a href="{file}" onclick="save(1, '/save?body=[%22%C3%A9%22]&type=application/json;charset=windows-1252')">Save</a>"#
    ));
    let checks =
        "{kind: network, method: POST, path: /save, expected_status: 200, response_contains: [Ã©]},
        {kind: download, name: a.csv, contains: Ã©}";
    case.step(&saving(checks)).passes();
}

#[test]
fn an_id_too_long_for_64_bits_is_told_from_its_neighbour_and_sent_on_whole() {
    const ID: &str = "94001118992234567890121";
    let case = Case::new(r#"<button onclick="save(1, '/new.json')">Save</button>"#);
    case.site
        .page("/new.json", &format!(r#"{{"id": {ID}}}"#))
        .page("/all.json", &format!(r#"[{{"id": {ID}}}]"#));
    let create = saving(
        "{kind: network, method: POST, path: /new.json, expected_status: 200, capture: {id: $.id}},
        {kind: persistence, path: /all.json, contains: {id: '{{id}}'}}",
    );
    let call = format!(
        "request: {{method: POST, path: '/use/{{{{id}}}}', body: ['{{{{id}}}}', {ID}, '{ID}']}}"
    );
    let run = case.run(&format!("steps: [{{id: a, {create}}}, {{id: b, {call}}}]")).passes();
    assert_eq!(run.report["steps"][0]["assertions"][0]["observed"]["response"]["id"], ID);
    assert_eq!(
        case.site.received("POST", &format!("/use/{ID}"))[0].body,
        format!(r#"[{ID},{ID},"{ID}"]"#)
    );
    case.site.page("/all.json", r#"[{"id": 94001118992234567890120}]"#);
    case.with_short_timeout().step(&create).ends("fail", "no record matches");
}
