//! A real app that this project did not write: Django's admin.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::mutate::{SHORT_TIMEOUT, outcomes};
use crate::support::django::{Django, PASSWORD};
use crate::support::sandbox::{Finish, repository};

#[test]
fn two_examples_pass_and_the_password_is_in_no_output() {
    let Some(django) = Django::start() else { return };
    let mut run = django.jev_qa("run");
    let examples = repository("examples/real-apps/django");
    run.args(["bulk-delete.yaml", "group.yaml"].map(|name| examples.join(name)));
    let run = run.args(["-vv", "--html", "report.html"]).finish().expect_code(0);
    assert_eq!(run.json()["totals"]["pass"], 2);
    let [bulk, group] = [0, 1].map(|index| run.json()["scenarios"][index].clone());
    assert_eq!([bulk, group].map(|it| it["left_behind"].as_array().unwrap().len()), [1, 0]);
    for output in [run.stdout, run.stderr, django.sandbox.read("report.html")] {
        for spelling in [&PASSWORD[..7], &BASE64_STANDARD.encode(PASSWORD)[..12]] {
            assert!(!output.contains(spelling), "{spelling} is in:\n{output}");
        }
    }
}

#[test]
#[ignore = "it is slow, so scripts/slow-checks runs it"]
fn a_draft_of_a_form_passes_twice_and_catches_every_mutant() {
    let Some(django) = Django::start() else { return };
    let mut draft = django.jev_qa("draft");
    draft.arg("--login").arg(repository("examples/real-apps/django/_shared/admin.yaml"));
    draft.args(["--url", "/admin/auth/group/add/", "--out", "group.yaml"]);
    draft.args(["--goal", r#"Type "Editors" into "Name" and click "Save""#]);
    draft.finish().expect_code(0);
    let text = django.sandbox.read("group.yaml");
    assert!(text.contains("kind: saved") && !text.contains("csrf"), "{text}");

    django.jev_qa("run").arg("group.yaml").finish().expect_code(0);
    django.sandbox.write("group.yaml", text + SHORT_TIMEOUT);
    // The baseline is the second pass.
    let mutated = django.jev_qa("mutate").arg("group.yaml").finish().expect_code(0);
    assert_eq!(outcomes(&mutated), ["caught"; 5]);
}
