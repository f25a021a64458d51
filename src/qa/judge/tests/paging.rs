use regex::Regex;

use super::*;

const SIZE: usize = 3;

/// A list as a server holds it, and the read that it must answer.
struct Asked<'a> {
    all: &'a [Value],
    read: &'a Read,
}

impl Asked<'_> {
    /// A query parameter or GraphQL argument, without the letters around its number.
    fn number(&self, name: &str) -> Option<usize> {
        let text = self.read.query.as_deref().or(self.read.url.query())?;
        let found = Regex::new(&format!(r#"(?:^|[&( ]){name}(?:=|: )"?c?(\d+)"#))
            .unwrap()
            .captures(text)?;
        found[1].parse().ok()
    }

    /// The page that begins at this record, and where the next begins.
    fn from(&self, start: usize) -> (Value, Option<usize>) {
        let items = self.all.iter().skip(start).take(SIZE).cloned().collect();
        (items, Some(start + SIZE).filter(|next| *next < self.all.len()))
    }

    fn page(&self, name: &str) -> usize {
        self.number(name).unwrap_or(1).max(1)
    }
}

fn answer(body: Value) -> Exchange {
    exchange("GET /list", Value::Null, 200, body)
}

fn under(body: Value, name: &str, value: String) -> Exchange {
    Exchange { response_headers: Headers::from([(name.into(), value)]), ..answer(body) }
}

type Server = fn(&Asked) -> Exchange;

/// Each is the check's own fields, and a server that pages in one of the usual ways.
fn styles() -> Vec<(Value, Server)> {
    let items = || json!({ "records_path": "$.items" });
    let nodes = |query| json!({ "query": query, "records_path": "$.data.me.all.nodes" });
    let connection: Server = |asked| {
        let (nodes, next) = asked.from(asked.number("after").unwrap_or(0));
        let mut all = json!({ "nodes": nodes });
        if asked.read.query.as_ref().unwrap().contains("pageInfo") {
            let cursor = format!("c{}", next.unwrap_or(0));
            all["pageInfo"] = json!({ "hasNextPage": next.is_some(), "endCursor": cursor });
        }
        answer(json!({ "data": { "me": { "all": all } } }))
    };
    let numbered: Server = |asked| {
        let (items, _) = asked.from((asked.page("page") - 1) * SIZE);
        answer(json!({ "items": items, "total": asked.all.len(), "page": asked.page("page") }))
    };
    vec![
        (items(), numbered),
        (with(&items(), json!({ "path": "/list?q=a%20b&page=2" })), numbered),
        (items(), |asked| {
            let (items, next) = asked.from(asked.number("at").unwrap_or(0));
            let next = next.map(|at| format!("http://backend:8000/list?at={at}"));
            answer(json!({ "items": items, "count": asked.all.len(), "next": next }))
        }),
        (json!({}), |asked| {
            let (items, next) = asked.from(asked.number("at").unwrap_or(0));
            let next = next.map_or(String::new(), |at| format!(", </list?at={at}>; rel=\"next\""));
            under(items, "link", format!("</list>; rel=\"first\"{next}"))
        }),
        (json!({}), |asked| {
            let (items, _) = asked.from((asked.page("_page") - 1) * SIZE);
            under(items, "x-total-count", asked.all.len().to_string())
        }),
        (json!({ "path": "/list?limit=3" }), |asked| {
            answer(asked.from(asked.number("offset").unwrap_or(0)).0)
        }),
        (items(), |asked| {
            let (items, _) = asked.from(asked.number("skip").unwrap_or(0));
            answer(json!({ "items": items, "total": asked.all.len() }))
        }),
        (items(), |asked| {
            let page = asked.number("page").unwrap_or(0);
            let (items, next) = asked.from(page * SIZE);
            answer(json!({ "items": items, "number": page, "last": next.is_none() }))
        }),
        (items(), |asked| {
            let (items, _) = asked.from((asked.page("page") - 1) * SIZE);
            let pages = asked.all.len().div_ceil(SIZE);
            answer(json!({ "items": items, "meta": { "pagination": { "total_pages": pages } } }))
        }),
        (items(), |asked| {
            let (items, next) = asked.from(asked.number("pageToken").unwrap_or(0));
            let token = next.map(|at| json!({ "nextPageToken": format!("c{at}") }));
            answer(with(&json!({ "items": items }), json!(token)))
        }),
        (items(), |asked| {
            let (items, next) = asked.from(asked.number("starting_after").map_or(0, |id| id + 1));
            answer(json!({ "items": items, "has_more": next.is_some() }))
        }),
        (items(), |asked| {
            let (items, next) = asked.from(asked.number("at").unwrap_or(0));
            let links = next.map(|at| json!({ "next": { "href": format!("?at={at}") } }));
            answer(json!({ "items": items, "_links": links }))
        }),
        (items(), |asked| {
            let (items, next) = asked.from(asked.number("offset").unwrap_or(0));
            let token = next.map(|at| json!({ "offset": format!("c{at}") }));
            answer(with(&json!({ "items": items }), json!(token)))
        }),
        (json!({ "records_path": "$.notes" }), |asked| {
            let (notes, _) = asked.from((asked.page("page") - 1) * SIZE);
            answer(json!({ "notes": notes, "totalNotes": asked.all.len() }))
        }),
        // This server takes every parameter that it does not know for a filter.
        (json!({ "path": "/list?limit=3" }), |asked| {
            let is_known =
                asked.read.url.query_pairs().all(|(key, _)| key == "limit" || key == "skip");
            answer(if is_known {
                asked.from(asked.number("skip").unwrap_or(0)).0
            } else {
                json!([])
            })
        }),
        (with(&items(), json!({ "page_parameter": "seite" })), |asked| {
            let (items, _) = asked.from((asked.page("seite") - 1) * SIZE);
            answer(json!({ "items": items, "totalCount": asked.all.len() }))
        }),
        (
            nodes("{ me { all(first: 3) { nodes { id } pageInfo { hasNextPage endCursor } } } }"),
            connection,
        ),
        (nodes("{ me { all: todos { nodes { id } } } }"), connection),
        (json!({ "query": "{ all(limit: 3) { id } }", "records_path": "$.data.all" }), |asked| {
            answer(json!({ "data": { "all": asked.from(asked.number("offset").unwrap_or(0)).0 } }))
        }),
    ]
}

fn check(more: &Value, absent: bool, server: impl Fn(&Read) -> Exchange) -> (Judgement, Vec<Read>) {
    let base = json!({ "path": "/list", "contains": { "title": "it" }, "absent": absent });
    look_up(with(&base, more.clone()), server)
}

#[test]
fn a_record_is_found_and_counted_on_whichever_page_it_is() {
    let mut random = fastrand::Rng::with_seed(1);
    for (style, (more, server)) in styles().into_iter().enumerate() {
        for length in [0, 1, 3, 4, 6, 7, 10] {
            let mut all: Vec<_> =
                (0..length).map(|id| json!({ "id": id, "title": "other" })).collect();
            let mut places: Vec<usize> = (0..length).collect();
            random.shuffle(&mut places);
            for expected in [[NotYet, Passed], [Passed, NotYet], [Failed, NotYet]] {
                let judge =
                    |absent| check(&more, absent, |read| server(&Asked { all: &all, read }));
                let found = [false, true].map(|absent| judge(absent).0.outcome);
                assert_eq!(found, expected, "style {style} of {all:?}: {:?}", judge(false));
                let Some(place) = places.pop() else { break };
                all[place]["title"] = json!("it");
            }
        }
    }
}

#[test]
fn a_list_whose_end_cannot_be_reached_blocks_unless_the_check_says_it_is_whole() {
    let signs = [
        json!({ "total": 30 }),
        json!({ "total": 30, "next": null }),
        json!({ "total": { "value": 30 } }),
        json!({ "next": "/list" }),
        json!({ "next": "https://other.test/elsewhere" }),
        json!({ "next_cursor": "abc" }),
        json!({ "per_page": 1 }),
        json!({ "pageInfo": { "hasNextPage": true } }),
    ];
    for (sign, (title, absent)) in
        signs.iter().flat_map(|sign| [(sign, ("it", false)), (sign, ("x", true))])
    {
        let server =
            |_: &Read| answer(with(&json!({ "items": [{ "title": title }] }), sign.clone()));
        let (judged, reads) = check(&json!({ "records_path": "$.items" }), absent, server);
        assert!(
            judged.outcome == Unknown && judged.detail.unwrap().contains("page_parameter"),
            "{sign}"
        );
        assert!(reads.iter().all(|read| read.url.host_str() == Some("app.test")));
        let (judged, reads) =
            check(&json!({ "records_path": "$.items", "paged": false }), absent, server);
        assert_eq!((judged.outcome, reads.len()), (Passed, 1));
    }
}

#[test]
fn a_list_that_is_whole_takes_one_read() {
    let signs = [
        json!({}),
        json!({ "total": 1, "page": 1, "next": null }),
        json!({ "count": 1, "nextId": 9, "stats": { "total": 40 } }),
        json!({ "total": 60, "count": 3 }),
    ];
    for sign in signs {
        let cart =
            with(&json!({ "items": [{ "title": "x", "price": 20, "qty": 3 }] }), sign.clone());
        let (judged, reads) =
            check(&json!({ "records_path": "$.items" }), true, |_| answer(cart.clone()));
        assert_eq!((judged.outcome, reads.len()), (Passed, 1), "{sign}");
    }
}

#[test]
fn a_page_that_fails_or_shifts_or_never_ends_shows_no_absence() {
    let servers: [fn(usize) -> Exchange; 3] = [
        |at| Exchange {
            status: Some(if at == 0 { 200 } else { 500 }),
            ..answer(json!({ "items": [{ "title": at }], "next": "?at=1" }))
        },
        |at| {
            answer(
                json!({ "items": [{ "title": at }], "total": 3 - at, "next": (at == 0).then_some("?at=1") }),
            )
        },
        |at| answer(json!({ "items": [{ "title": at }], "next": format!("?at={}", at + 1) })),
    ];
    for server in servers {
        let serve = |read: &Read| {
            server(
                read.url
                    .query()
                    .and_then(|query| query.strip_prefix("at=")?.parse().ok())
                    .unwrap_or(0),
            )
        };
        assert_eq!(check(&json!({ "records_path": "$.items" }), true, serve).0.outcome, Unknown);
    }
}

#[test]
fn a_record_that_is_found_by_its_id_needs_no_later_page() {
    let server = |_: &Read| answer(json!({ "items": [{ "id": 7 }], "total": 90_000 }));
    let by_id = |id| json!({ "records_path": "$.items", "contains": { "id": id } });
    let (judged, reads) = check(&by_id(7), false, server);
    assert_eq!((judged.outcome, reads.len()), (Passed, 1));
    assert_eq!(check(&by_id(7), true, server).0.outcome, NotYet);
    assert_eq!(
        [false, true].map(|absent| check(&by_id(8), absent, server).0.outcome),
        [Unknown; 2]
    );
}
