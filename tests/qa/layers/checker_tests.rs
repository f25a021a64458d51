//! Shows on small crates that the checker sees each kind of import, and that each rule can fail.

use super::directions::Table;
use super::imports::{Imports, list};
use super::{boundaries, circles};

/// Each file is given by its path below `src/`, and its text.
#[track_caller]
fn crate_of(files: &[(&str, &str)]) -> Imports {
    let sources = files.iter().map(|(path, text)| (format!("src/{path}"), (*text).to_owned()));
    let imports = Imports::of(&sources.collect());
    assert_eq!(list(&imports.unresolved), "");
    imports
}

/// Lists what `user.rs` imports if it has this text, as `file: names`.
#[track_caller]
fn imported_by(code: &str) -> String {
    let shapes = "mod circle; mod square; mod unit;
        pub use self::circle::{Circle as Round, circle};
        pub use square::*;
        pub use self::unit::*;";
    let imports = crate_of(&[
        ("lib.rs", "mod shapes; mod user; pub use shapes::Round;"),
        ("shapes/mod.rs", shapes),
        ("shapes/circle.rs", "pub struct Circle; pub fn circle() {}"),
        ("shapes/square.rs", "use super::*; pub enum Square { Big } pub const SIDES: u8 = 4;"),
        ("shapes/unit.rs", "struct Square; pub fn area() {} pub trait Measure {}"),
        ("user.rs", code),
    ]);
    let edges = imports.edges().filter(|(user, ..)| *user == "src/user.rs");
    list(edges.map(|(_, file, names)| format!("{}: {}", &file["src/shapes/".len()..], list(names))))
}

#[test]
fn a_name_counts_for_the_file_that_defines_it() {
    for (code, expected) in [
        ("use crate::shapes::Round;", "circle.rs: Circle"),
        ("use crate::Round as Wheel;", "circle.rs: Circle"),
        ("use super::shapes::{Measure as _, Square::Big};", "square.rs: Square, unit.rs: Measure"),
        ("use crate::shapes::circle;", "circle.rs: circle"),
        ("use crate::shapes::{self as all}; fn f() { all::area() }", "unit.rs: area"),
        ("fn f() -> Vec<crate::Round> { todo!() }", "circle.rs: Circle"),
        ("fn f() { use crate::shapes; { shapes::area() } }", "unit.rs: area"),
        ("mod inner { fn f() { super::super::Round::new() } }", "circle.rs: Circle"),
        ("impl crate::shapes::Measure for u8 {}", "unit.rs: Measure"),
        ("use crate::shapes::*; fn f(n: u8) { let SIDES = n; }", "square.rs: SIDES"),
        ("use crate::shapes::*; fn f() { let area = area(); }", "unit.rs: area"),
        ("use crate::shapes::*; fn f(area: u8) {} fn g() { area() }", "unit.rs: area"),
    ] {
        assert_eq!(imported_by(code), expected, "{code}");
    }
}

#[test]
fn paths_in_macros_and_attributes_count() {
    for (code, expected) in [
        (r#"fn f() { json!({"a": [crate::shapes::area()]}); }"#, "unit.rs: area"),
        ("fn f() { vec![0..crate::shapes::SIDES]; }", "square.rs: SIDES"),
        ("use crate::shapes::*; fn f() { m!(x, Square::Big => 1); }", "square.rs: Square"),
        (r#"use crate::shapes::*; fn f() { format!("{SIDES:2}"); }"#, "square.rs: SIDES"),
        ("macro_rules! m { () => { $crate::Round } }", "circle.rs: Circle"),
        ("struct A { #[arg(default_value_t = crate::shapes::SIDES)] a: u8 }", "square.rs: SIDES"),
        (r#"struct A { #[serde(default = "crate::shapes::area")] a: u8 }"#, "unit.rs: area"),
    ] {
        assert_eq!(imported_by(code), expected, "{code}");
    }
}

#[test]
fn what_only_looks_like_an_import_does_not_count() {
    for code in [
        "/// See [`crate::Round`].\nfn f() { print!(\"crate::Round\") } // crate::Round",
        "pub use crate::Round;",
        "pub(in crate::user) fn f() {}",
        "use crate::shapes::*; struct Square; fn f(_: Square) {}",
        "use crate::shapes::*; fn f(area: u8) { print!(\"{}\", area); area }",
        "use crate::shapes::*; fn f() { m!(it.area(), area: 1, area = 2, <u8>::area()); }",
        "use crate::shapes::*; fn f() { area::of_another_crate() }",
    ] {
        assert_eq!(imported_by(code), "", "{code}");
    }
}

#[test]
fn only_code_that_needs_a_test_build_is_left_out() {
    for code in [
        "#![cfg(test)] use crate::Round;",
        "#[cfg(test)] mod tests;",
        "#[cfg(all(unix, test))] mod tests { use crate::Round; }",
        "impl A { #[cfg(test)] fn f(_: crate::Round) {} }",
        "struct A { #[cfg(test)] a: crate::Round }",
        "fn f() { #[cfg(test)] crate::shapes::area(); }",
    ] {
        assert_eq!(imported_by(code), "", "{code}");
    }
    for before in ["#[cfg(not(test))]", "#[cfg(any(test, unix))]", "#[cfg(test)] mod tests {}"] {
        assert_eq!(imported_by(&format!("{before} use crate::Round;")), "circle.rs: Circle");
    }
}

#[test]
fn each_platforms_file_and_each_macros_items_are_found() {
    let root = r#"macro_rules! table { () => {} } mod made; mod user;
        #[cfg(unix)] pub mod ports;
        #[cfg(not(unix))] #[path = "no_ports.rs"] pub mod ports;"#;
    let imports = crate_of(&[
        ("lib.rs", root),
        ("made.rs", "table!(Settings);"),
        ("ports.rs", "pub fn open() {}"),
        ("no_ports.rs", "pub fn open() {}"),
        ("user.rs", "use crate::{made::Settings, ports::open};"),
        ("bin/tool.rs", "fn main() { jev_qa::ports::open() }"),
    ]);
    let imported = |user: &str| list(imports.graph[user].keys());
    assert_eq!(imported("src/user.rs"), "src/made.rs, src/no_ports.rs, src/ports.rs");
    assert_eq!(imported("src/made.rs"), "src/lib.rs");
    assert_eq!(imported("src/bin/tool.rs"), "src/no_ports.rs, src/ports.rs");
}

#[test]
fn a_path_that_leads_nowhere_is_reported() {
    let sources = [("src/lib.rs".to_owned(), "mod a {} use a::Absent;".to_owned())];
    assert_eq!(list(Imports::of(&sources.into()).unresolved), "src/lib.rs: a::Absent");
}

#[test]
fn a_circle_of_files_is_printed_with_its_names() {
    let with_last_file = |text| {
        circles::between_files(&crate_of(&[
            ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
            ("a.rs", "pub struct A(crate::b::B);"),
            ("b.rs", "use crate::c::{C, make}; pub struct B;"),
            ("c.rs", text),
        ]))
    };
    assert_eq!(with_last_file("pub struct C; pub fn make() {}"), [""; 0]);
    assert_eq!(
        with_last_file("pub struct C; pub fn make() { vec![crate::A]; }"),
        ["These imports form a circle:
  src/a.rs -> src/b.rs (B)
  src/b.rs -> src/c.rs (C, make)
  src/c.rs -> src/a.rs (A)"]
    );
    assert_eq!(
        with_last_file("pub struct C(crate::A, crate::b::B); pub fn make() {}"),
        ["These imports form a circle:
  src/b.rs -> src/c.rs (C, make)
  src/c.rs -> src/b.rs (B)
  Longer circles also pass through src/a.rs."]
    );
}

#[test]
fn a_parent_is_in_a_circle_only_if_it_uses_the_child_that_uses_it() {
    let count = |code: &str| {
        let parent = format!("mod child; pub use child::Child; pub struct Shared; {code}");
        let child = "use super::Shared; pub struct Child;";
        circles::between_files(&crate_of(&[("lib.rs", &parent), ("child.rs", child)])).len()
    };
    assert_eq!([count(""), count("fn f(_: Child) {}")], [0, 1]);
}

#[test]
fn sibling_folders_can_form_a_circle_though_no_files_do() {
    let imports = crate_of(&[
        ("lib.rs", "mod top { mod a; mod b; }"),
        ("top/a.rs", "pub mod low; use super::b::low::B;"),
        ("top/a/low.rs", "pub struct A;"),
        ("top/b/mod.rs", "pub mod low; use super::a::low::A;"),
        ("top/b/low.rs", "pub struct B;"),
    ]);
    assert_eq!(circles::between_files(&imports), [""; 0]);
    assert_eq!(
        circles::between_folders(&imports),
        ["These imports form a circle:
  src/top/a -> src/top/b (B in src/top/a.rs)
  src/top/b -> src/top/a (A in src/top/b/mod.rs)"]
    );
}

fn violations(rows: &'static [(&str, &str)], low: &str) -> Vec<String> {
    let imports = crate_of(&[
        ("lib.rs", "mod high; mod loose; mod low;"),
        ("high/mod.rs", "pub struct High(crate::low::Low);"),
        ("loose.rs", "pub struct Loose(crate::high::High);"),
        ("low/mod.rs", &format!("pub struct Low; {low}")),
    ]);
    Table { folder: "src", rows }.violations(&imports)
}

#[test]
fn an_import_against_the_table_is_refused_even_by_way_of_a_file_with_no_row() {
    let rows = &[("low", ""), ("high", "low")];
    assert_eq!(violations(rows, ""), [""; 0]);
    assert_eq!(
        violations(rows, "use crate::high::High;"),
        ["In src, low may not use high: src/low/mod.rs -> src/high/mod.rs (High)"]
    );
    assert_eq!(
        violations(rows, "use crate::loose::Loose;"),
        ["In src, low may not use high: \
          src/low/mod.rs -> src/loose.rs (Loose) -> src/high/mod.rs (High)"]
    );
}

#[test]
fn a_table_must_list_the_folders_that_exist_from_the_bottom_up() {
    assert_eq!(violations(&[("low", "")], ""), ["src/high is a new folder. Give it a row."]);
    assert_eq!(
        violations(&[("low", "high"), ("high", "low"), ("gone", "")], ""),
        [
            "src/low may use high, which has no row above it.",
            "src/gone does not exist. Remove its row."
        ]
    );
}

#[test]
fn a_crate_is_seen_outside_its_folder_however_it_is_named() {
    let count = |code| {
        let imports = crate_of(&[
            ("lib.rs", "mod browser; mod browser_list;"),
            ("browser/mod.rs", "pub use cdp::Node; pub struct Tab(cdp::Target);"),
            ("browser_list.rs", code),
        ]);
        boundaries::uses_of_crate_outside(&imports, "cdp", "src/browser").len()
    };
    assert_eq!(count("use crate::browser::Tab; // cdp::Target"), 0);
    for code in ["use cdp::*;", "pub use cdp::A;", "m!(cdp::f());", "use crate::browser::Node;"] {
        assert_eq!(count(code), 1, "{code}");
    }
}

#[test]
fn only_a_trait_may_be_implemented_for_the_type_of_another_file() {
    let count = |code| {
        let imports = crate_of(&[
            ("lib.rs", "mod run; impl run::Step<u8> {}"),
            ("run/mod.rs", "mod step; mod other; pub use step::Step;"),
            ("run/step.rs", "pub struct Step<T>(T); impl<T> Step<T> {}"),
            ("run/other.rs", code),
        ]);
        boundaries::foreign_impls_in(&imports, "src/run").len()
    };
    for allowed in [
        "impl<T> Drop for super::Step<T> {}",
        "enum Step {} impl Step {}",
        "#[cfg(test)] impl super::Step<u8> {}",
    ] {
        assert_eq!(count(allowed), 0, "{allowed}");
    }
    for refused in [
        "use super::Step; impl<T> Step<T> {}",
        "impl crate::run::Step<u8> {}",
        "type Mine = super::Step<u8>; impl Mine {}",
    ] {
        assert_eq!(count(refused), 1, "{refused}");
    }
}
