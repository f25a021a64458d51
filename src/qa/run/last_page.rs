//! Describes the page on which a step did not pass. A failure to do so never changes a verdict.

use url::Url;

use super::role_page::{READING, RolePage};
use crate::qa::browser::ObserveOptions;
use crate::qa::contract::Permissions;
use crate::qa::model::observation::{Control, FieldKind};
use crate::qa::model::record::{ControlRecord, PageRecord};
use crate::support::redact::{REDACTED, Redactor};

/// This is far more than a report keeps, so that a secret is whole when it is redacted.
const TEXT_READ: usize = 100_000;
const MOST_CONTROLS: usize = 200;
const MOST_ALERTS: usize = 20;

/// Whether the policy's `capture_origins` keeps the page at this address out of reports.
pub(super) fn is_left_out(permissions: &Permissions, address: &str) -> bool {
    let url = Url::parse(address.strip_prefix("blob:").unwrap_or(address));
    url.is_ok_and(|url| url.has_host() && !permissions.records("GET", &url))
}

/// Returns `None` if the page cannot be read, was never loaded, or may not be recorded.
pub(super) async fn describe(page: &RolePage, permissions: &Permissions) -> Option<PageRecord> {
    let options = ObserveOptions { acted: true, ..ObserveOptions::default() };
    let read = page.read(READING, |tab| async move {
        Ok((tab.observe(options).await?.page, tab.summaries(TEXT_READ).await?))
    });
    let (mut seen, mut documents) = read.await.ok()?;
    let is_empty = seen.url == "about:blank" && seen.text.is_empty() && seen.controls.is_empty();
    if is_empty || is_left_out(permissions, &seen.url) {
        return None;
    }
    if documents.iter().any(|document| is_left_out(permissions, &document.url)) {
        // A control does not say which frame it is in, and one frame may write another's content.
        documents.truncate(1);
        seen.controls.retain(|control| control.frame.is_none());
    }
    let disclosure = permissions.policy.model_disclosure;
    let keeps_text = disclosure.allow_page_text || disclosure.allow_screenshots;
    let texts = documents.iter().map(|document| document.text.as_str());
    let text = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");

    let mut controls: Vec<_> = seen.controls.into_iter().enumerate().collect();
    let controls_omitted = controls.len().saturating_sub(MOST_CONTROLS);
    controls.sort_by_key(|(_, control)| !control.in_viewport);
    controls.truncate(MOST_CONTROLS);
    controls.sort_by_key(|(position, _)| *position);
    let record = |(_, control)| control_record(control, keeps_text, &page.redactor);
    Some(PageRecord {
        url: seen.url,
        title: seen.title,
        text: keeps_text.then_some(text),
        alerts: documents.into_iter().flat_map(|it| it.alerts).take(MOST_ALERTS).collect(),
        controls: controls.into_iter().map(record).collect(),
        controls_omitted,
    })
}

fn control_record(mut control: Control, keeps_text: bool, redactor: &Redactor) -> ControlRecord {
    // A description shortens these, and half a secret could no longer be found.
    let Control { name, text, description, near, row, form, .. } = &mut control;
    for text in [name, text, description, near, row, form] {
        *text = redactor.text(text);
    }
    let field = control.field.as_ref();
    let filled = field.filter(|field| {
        keeps_text
            && !field.value.is_empty()
            && !matches!(field.kind, FieldKind::Checkbox | FieldKind::Radio)
    });
    let value = filled.map(|field| {
        let names = [&control.name, &field.name, &field.id];
        let is_credential = names.iter().any(|name| redactor.is_sensitive_field(name));
        if is_credential { REDACTED.to_owned() } else { field.value.clone() }
    });
    let states = [
        ("disabled", control.disabled),
        ("checked", control.checked == Some(true)),
        ("selected", control.selected == Some(true)),
        ("expanded", control.expanded == Some(true)),
        ("invalid", field.is_some_and(|field| field.invalid)),
        ("focused", control.focused),
    ];
    let states = states.into_iter().filter(|(_, holds)| *holds).map(|(state, _)| state.to_owned());
    ControlRecord { target: control.describe(), value, states: states.collect() }
}
