//! Generates `docs/flags.md` from the clap definitions, and tests that the saved page is current.

use std::path::Path;

use clap::{Arg, ArgAction, Command};

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --lib flag_reference";

/// A command that shares this many flags with an earlier one links to them, to keep the page short.
const FEWEST_FLAGS_TO_LINK: usize = 4;

#[derive(PartialEq)]
struct Flag {
    /// Such as `--policy`.
    name: String,
    table_row: String,
}

#[derive(Default)]
struct Page {
    paragraphs: Vec<String>,
    /// Each command so far, with the flags that its table describes.
    tables: Vec<(String, Vec<Flag>)>,
}

impl Page {
    /// Adds a section for the command, and then one for each of its subcommands.
    fn add_command(&mut self, name: &str, command: &Command) {
        let is_program = !name.contains(' ');
        let heading = if is_program { "##" } else { "###" };
        self.paragraphs.push(format!("{heading} `{name}`"));
        self.paragraphs.push(format!("{}.", about(command)));
        self.paragraphs.push(format!("```text\n{}\n```", command.clone().render_usage()));

        let subcommands: Vec<_> = command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set() && subcommand.get_name() != "help")
            .map(|subcommand| (format!("{name} {}", subcommand.get_name()), subcommand))
            .collect();
        let rows =
            subcommands.iter().map(|(name, subcommand)| table_row(&link(name), &about(subcommand)));
        self.add_table("Command", rows.collect());

        let flags = command
            .get_arguments()
            .filter(|argument| is_documented(argument))
            .filter(|argument| is_program || !argument.is_global_set());
        self.add_flags(name, flags.map(describe).collect());
        self.paragraphs.extend(command.get_after_help().map(ToString::to_string));

        for (name, subcommand) in subcommands {
            self.add_command(&name, subcommand);
        }
    }

    fn add_flags(&mut self, command: &str, mut flags: Vec<Flag>) {
        let count_shared =
            |table: &[Flag]| flags.iter().filter(|flag| table.contains(flag)).count();
        // Of several equal tables `max_by_key` takes the last, so this finds the earliest.
        let closest = self.tables.iter().rev().max_by_key(|(_, table)| count_shared(table));
        let mut shared_flags = None;
        if let Some((earlier, table)) = closest
            && count_shared(table) >= FEWEST_FLAGS_TO_LINK
        {
            let names: Vec<_> = flags
                .extract_if(.., |flag| table.contains(flag))
                .map(|flag| format!("`{}`", flag.name))
                .collect();
            shared_flags =
                Some(format!("It shares these with {}: {}.", link(earlier), names.join(", ")));
        }
        self.add_table("Argument", flags.iter().map(|flag| flag.table_row.clone()).collect());
        self.paragraphs.extend(shared_flags);
        self.tables.push((command.to_owned(), flags));
    }

    fn add_table(&mut self, first_column: &str, rows: Vec<String>) {
        if !rows.is_empty() {
            let header = table_row(first_column, "Meaning");
            self.paragraphs.push(format!("{header}\n|---|---|\n{}", rows.join("\n")));
        }
    }
}

fn about(command: &Command) -> String {
    command.get_about().expect("every command has a doc comment").to_string()
}

fn link(command: &str) -> String {
    format!("[`{command}`](#{})", command.replace(' ', "-"))
}

fn table_row(first: &str, second: &str) -> String {
    format!("| {} | {} |", first.replace('|', r"\|"), second.replace('|', r"\|"))
}

fn is_documented(argument: &Arg) -> bool {
    !argument.is_hide_set()
        && !matches!(argument.get_action(), ArgAction::Help | ArgAction::Version)
}

fn describe(argument: &Arg) -> Flag {
    let mut meaning: Vec<_> = argument.get_help().map(ToString::to_string).into_iter().collect();
    if argument.get_action().takes_values() {
        let defaults = argument.get_default_values().iter();
        meaning.extend(defaults.map(|value| format!("[default: {}]", value.display())));
    }
    meaning.extend(argument.get_env().map(|name| format!("[env: `{}`]", name.display())));
    meaning.extend(possible_values(argument));

    let mut spelling = format!("`{argument}`");
    if let Some(letter) = argument.get_short() {
        spelling = format!("`-{letter}`, {spelling}");
    }
    Flag {
        name: argument.get_long().map_or_else(|| argument.to_string(), |long| format!("--{long}")),
        table_row: table_row(&spelling, &meaning.join(" ")),
    }
}

/// Lists the values in one line, or one to a line if they have descriptions.
fn possible_values(argument: &Arg) -> Option<String> {
    let mut values = argument.get_possible_values();
    values.retain(|value| !value.is_hide_set());
    if values.is_empty() {
        return None;
    }
    let items: Vec<_> = values
        .iter()
        .map(|value| match value.get_help() {
            Some(help) => format!("`{}`: {help}", value.get_name()),
            None => format!("`{}`", value.get_name()),
        })
        .collect();
    if values.iter().any(|value| value.get_help().is_some()) {
        Some(format!("<br>{}", items.join("<br>")))
    } else {
        Some(format!("[one of {}]", items.join(", ")))
    }
}

fn generate() -> String {
    let mut page = Page::default();
    page.paragraphs.push("# Flags".to_owned());
    page.paragraphs.push(format!(
        "This page lists every command and flag of {} and {}. Each command prints the same with \
         `--help`.\nThe page is generated, so change the help text in `src/cli`, and then run \
         `{REGENERATE}`.",
        link("jev-qa"),
        link("jev"),
    ));
    for mut program in [super::qa::command(), super::jev::command()] {
        program.build();
        page.add_command(program.get_name(), &program);
    }
    page.paragraphs.join("\n\n") + "\n"
}

#[test]
fn the_page_in_the_repository_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/flags.md");
    let generated = generate();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &generated).expect("docs/flags.md can be written");
    }
    let saved = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(saved == generated, "docs/flags.md is out of date; run: {REGENERATE}");
}
