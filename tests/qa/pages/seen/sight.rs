//! Covers, colours, clipping, pictures and frames.

use serde_json::json;

use super::{Case, check, css, expect, seen, unseen};

const TALL: &str = "<div style='height:3000px'></div>";
const RED_PICTURE: &str = "data:image/svg+xml,%3Csvg%20xmlns=%22http://www.w3.org/2000/svg%22%20width=%229%22%20height=%229%22%3E%3Crect%20width=%229%22%20height=%229%22%20fill=%22red%22/%3E%3C/svg%3E";

/// Each sample is markup in which `TEXT` stands for words of its own.
#[track_caller]
fn sorts(style: &str, shown: &[&str], in_doubt: &[&str], not_drawn: &[&str]) {
    let mut page = format!("<style>section {{ position:relative; margin:9px }} {style}</style>");
    let (mut holding, mut failing) = (Vec::new(), Vec::new());
    for (kind, samples) in [("shown", shown), ("doubt", in_doubt), ("undrawn", not_drawn)] {
        for (at, sample) in samples.iter().enumerate() {
            let words = format!("{kind} {at}");
            let markup = sample.replace("TEXT", &words).replace("PICTURE", RED_PICTURE);
            page += &format!("<section>{markup}</section>");
            if kind == "shown" { &mut holding } else { &mut failing }.push(seen(&words));
            if kind == "undrawn" { &mut holding } else { &mut failing }.push(unseen(&words));
        }
    }
    Case::new(&page).tells_apart(&holding, &failing);
}

#[test]
fn text_under_a_curtain_is_neither_visible_nor_hidden() {
    let page = |background| {
        format!(
            "<h1>Your balance</h1>{TALL}<p>Terms</p><div style='position:fixed; inset:0; background:{background}'></div>"
        )
    };
    let (present, absent) = ([seen("Your balance"), seen("Terms")], [unseen("Your balance")]);
    Case::new(&page("#0008")).tells_apart(&present, &absent);
    Case::new(&page("#fff")).tells_apart(&[], &[&present[..], &absent].concat());
    Case::new(&page("#fff")).with_short_timeout().look(&present).ends("fail", "lies under <div>");
}

#[test]
fn only_an_opaque_cover_hides_text() {
    let style = ".over { position:absolute; inset:0; width:100%; height:100%; border:0 }
        .veil::after, .sweep::after { content:''; position:absolute; inset:0; background:#ccc }
        .sweep::after { transform:scaleX(0) }";
    let shown = [
        "TEXT<div class=over></div>",
        "TEXT<div class=over style='background:#000; opacity:.5'></div>",
        "TEXT<div class=over style='background:#ccc; z-index:-1'></div>",
        "TEXT<div class=over style='background:url(PICTURE); pointer-events:none; opacity:.99'></div>",
        "TEXT<canvas class=over></canvas>",
        "<div class=sweep>TEXT</div>",
    ];
    let covered = [
        "TEXT<div class=over style='background:#ccc; pointer-events:none'></div>",
        "TEXT<div class=over style='background:linear-gradient(red, blue)'></div>",
        "TEXT<div class=over style='background:url(PICTURE) 0 0/cover'></div>",
        "TEXT<div class=over style='background:#fffd'></div><div class=over style='background:#fffd'></div>",
        "TEXT<div class=over style='backdrop-filter:blur(40px)'></div>",
        "TEXT<img class=over src=PICTURE>",
        "TEXT<iframe class=over srcdoc='<body style=background:red>'></iframe>",
        "<div class=veil>TEXT</div>",
        "<div style='background:#ccc'><p style='position:relative; z-index:-1'>TEXT</div>",
    ];
    sorts(style, &shown, &covered, &[]);
}

#[test]
fn text_that_scrolling_takes_from_under_a_header_is_seen() {
    let page = format!(
        "<p>Always under</p>{TALL}<p id=now>Now under</p>{TALL}
        <div style='position:fixed; inset:0 0 auto; height:80px; background:#333'></div><script>now.scrollIntoView()</script>"
    );
    Case::new(&page).tells_apart(&[seen("Now under")], &[seen("Always under")]);
}

#[test]
fn text_beyond_a_page_that_cannot_scroll_is_seen_only_if_a_dialog_locks_it() {
    let page = format!("<body style='overflow:hidden'>{TALL}<p>Total</p>");
    Case::new(&page).tells_apart(&[], &[seen("Total"), unseen("Total")]);
    Case::new(&format!("{page}<div role=dialog style='position:fixed; top:0'>Sure?</div>"))
        .look(&[seen("Total")])
        .passes();
}

#[test]
fn text_in_its_backgrounds_colour_is_not_seen() {
    let style = ".pill::before { content:''; position:absolute; padding:12px 90px; background:#00f; z-index:-1 }";
    let shown = [
        "<p style='color:#fff; background:#a00'>TEXT</p>",
        "<p style='color:#ccc'>TEXT</p>",
        "<p style='color:#fff; text-shadow:0 0 2px #000'>TEXT</p>",
        "<p style='color:transparent; background:linear-gradient(red, blue) text'>TEXT</p>",
        "<p class=pill style='color:#fff'>TEXT</p>",
        "<img src=PICTURE style='position:absolute; width:100%; height:100%'><p style='position:relative; color:#fff'>TEXT</p>",
        "<svg height=30><rect width=200 height=30 /><text y=20 fill=white>TEXT</text></svg>",
    ];
    let lost = [
        "<p style='color:#fff; background:#fff'>TEXT</p>",
        "<p style='color:#fdfdfd'>TEXT</p>",
        "<div style='background:#123'><div><p style='color:#123'>TEXT</div></div>",
        "<p style='color:oklch(.5 .1 200); background:oklch(.5 .1 200)'>TEXT</p>",
        "<svg height=30><text y=20 fill=white>TEXT</text></svg>",
        "<p style='filter:blur(9px)'>TEXT</p>",
    ];
    sorts(style, &shown, &lost, &[]);
}

#[test]
fn text_is_seen_unless_it_is_wholly_clipped() {
    let style = ".narrow { width:40px; overflow:hidden; white-space:nowrap }";
    let shown = [
        "<p class=narrow style='text-overflow:ellipsis'>Some long words and <b>TEXT</b></p>",
        "<p class=narrow>TEXT and some long words</p>",
        "<div style='height:30px; overflow:auto'><p style='margin-top:900px'>TEXT</div>",
    ];
    let cut_off = ["<p class=narrow>Some long words and TEXT</p>"];
    let not_drawn = [
        "<p class=narrow>Some long words and <b>TEXT</b></p>",
        "<p style='clip-path:circle(0)'>TEXT</p>",
        "<div style='height:0; contain:paint'><p>TEXT</div>",
        "<details><summary>More</summary>TEXT</details>",
    ];
    sorts(style, &shown, &cut_off, &not_drawn);
}

#[test]
fn text_in_generated_content_selects_and_fields_is_seen() {
    let style = "[data-note]::after { content:attr(data-note) }";
    let shown = [
        "<p data-note='TEXT'></p>",
        "<select><option>TEXT<option>Other</select>",
        "<input value='TEXT'>",
        "<textarea>TEXT</textarea>",
    ];
    let not_drawn = [
        "<p hidden data-note='TEXT'></p>",
        "<select><option>Other<option>TEXT</select>",
        "<input type=password value='TEXT'>",
    ];
    sorts(style, &shown, &[], &not_drawn);
    // A large page's style sheets are read, to learn which elements to ask.
    let filler = "<i></i>".repeat(600);
    for style in
        ["@media screen { b, p:after { content:'Late' } }", "p { &::after { content:'Late' } }"]
    {
        Case::new(&format!("<style>{style}</style><p></p>{filler}")).look(&[seen("Late")]).passes();
    }
}

#[test]
fn what_appears_once_it_is_scrolled_to_is_seen() {
    let page = format!(
        "{TALL}<p style='opacity:0'>Prices</p><script>
        new IntersectionObserver(([it]) => it.isIntersecting && ($('p').style.opacity = 1)).observe($('p'))</script>"
    );
    Case::new(&page).look(&[seen("Prices")]).passes();
}

#[test]
fn an_image_that_failed_to_load_is_not_seen() {
    let page = format!(
        "<img alt=Logo src={RED_PICTURE}><img alt=Chart width=50 height=50 src='/chart.png?status=404'>"
    );
    let image = |name| check("visible", json!({"role": "img", "name": name}));
    Case::new(&page).tells_apart(&[image("Logo")], &[image("Chart")]);
}

#[test]
fn text_in_a_frame_is_seen_and_is_not_hidden() {
    let case = Case::new("").in_full_chrome();
    let other = case.site.other_site();
    let page = format!(
        "<main><iframe src='{other}/pay'></iframe></main><aside>Help</aside><iframe hidden src=/old></iframe>"
    );
    case.site.page("/", &page).page("/old", "Card expired").page("/bank", "<p>Call the bank");
    case.site.page("/pay", "Card declined<iframe src=/bank></iframe>");
    let declined_in =
        |outer| check("hidden", json!({"text": "Card declined", "within": css(outer)}));
    case.tells_apart(
        &[
            seen("Card declined"),
            unseen("Card expired"),
            unseen("Card accepted"),
            declined_in("aside"),
        ],
        &[
            unseen("Card declined"),
            unseen("Call the bank"),
            seen("Card expired"),
            declined_in("main"),
        ],
    );
}

#[test]
fn a_frame_that_waits_to_be_scrolled_to_is_searched_for_what_must_be_absent() {
    let page = format!("{}<iframe loading=lazy src=/pay></iframe>", TALL.repeat(7));
    let case = Case { input_timeout: 5.0, ..Case::new(&page) };
    case.site.page("/pay", "Card declined");
    case.look(&[unseen("Card expired")]).passes();
    case.look(&[unseen("Card declined")]).ends("fail", "hidden");
}

#[test]
fn every_check_takes_only_what_is_seen_unless_it_asks_for_more() {
    let page = "<meta name=robots content=noindex><p id=sent>Sent<span hidden> twice</span></p><p id=done hidden>Done</p>
        <ul><li>One<li hidden>Two</ul><input id=gone hidden value=7><input id=token type=hidden value=8>
        <label><input id=styled type=checkbox checked hidden> Alerts</label><input id=bare type=checkbox checked hidden>";
    let with_hidden = |css| json!({"css": css, "include_hidden": true});
    let is_checked = |id| json!({"kind": "state", "selector": css(id), "checked": true});
    let attribute = |id, name, expected| json!({"kind": "attribute", "selector": css(id), "name": name, "expected": expected});
    let holding = [
        expect("equals", css("#sent"), "Sent"),
        expect("equals", with_hidden("#done"), "Done"),
        expect("count", css("li"), 1),
        expect("count", with_hidden("li"), 2),
        expect("value", css("#token"), "8"),
        attribute("[name=robots]", "content", "noindex"),
        is_checked("#styled"),
    ];
    let failing = [
        expect("equals", css("#done"), "Done"),
        expect("contains", css("#done"), "Done"),
        expect("contains", css("#sent"), "twice"),
        expect("count", css("li"), 2),
        expect("value", css("#gone"), "7"),
        attribute("#done", "id", "done"),
        is_checked("#bare"),
        check("hidden", with_hidden("#done")),
        check("hidden", css("meta[name=robots]")),
    ];
    Case::new(page).tells_apart(&holding, &failing);
    Case::new(page).with_short_timeout().look(&failing[..1]).ends("fail", "include_hidden: true");
}
