//! `jev setup`. Only the settings that are named change.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::ValueEnum;
use serde_json::json;

use super::input::existing_folder;
use super::install::{self, ScopeArgs};
use super::{auth, doctor, prompt};
use crate::Deadline;
use crate::advice::evidence::qualification;
use crate::advice::hosts::Host;
use crate::advice::hosts::install::Installer;
use crate::advice::status::Status;
use crate::advice::{Advisor, Caller};
use crate::cli::jev::output::{exit_code_for, print, print_json, print_table};
use crate::cli::jev::session::has_terminal;
use crate::cli::runtime::block_on;
use crate::jev::credentials::KeyringEntry;
use crate::jev::endpoint;
use crate::jev::settings::{self, Dollars, SelectionMode, Settings};
use crate::jev::transport::Transport;

#[derive(clap::Args, Default, PartialEq)]
#[command(after_help = "With no option, in a terminal, it asks for the main settings.")]
pub(in crate::cli::jev) struct Args {
    /// Ask nothing
    #[arg(long)]
    non_interactive: bool,
    /// The service to ask; a change resets the address, model and key variable
    #[arg(long)]
    transport: Option<Transport>,
    /// The service's address, without /v1; alone, it selects a self-hosted server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model to ask [default: jev-1.13.0]
    #[arg(long)]
    model: Option<String>,
    /// Ask a gateway for zero data retention [default: true on Vercel]
    #[arg(long, value_name = "BOOL")]
    zero_retention: Option<bool>,
    /// Where the key is kept
    #[arg(long, value_name = "SOURCE")]
    credential_source: Option<KeySource>,
    /// The name of the variable that holds the key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The most that all processes together may spend in a day; 0 stops all calls [default: 1]
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    daily_budget: Option<Dollars>,
    /// The zone whose midnight ends a day, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// A folder whose files may be read as evidence; repeat it for more; it replaces the list
    #[arg(long, value_name = "DIR")]
    workspace: Vec<PathBuf>,
    /// The most that evidence selection may do [default: off]
    #[arg(long, value_name = "MODE")]
    selection_mode: Option<SelectionMode>,
    /// The profile from `jev qualify`, which `select` needs
    #[arg(long, value_name = "FILE")]
    selection_profile: Option<PathBuf>,
    /// Also install the hook and the MCP server in this coding agent
    #[arg(long, value_name = "HOST")]
    harness: Option<Host>,
    #[command(flatten)]
    place: ScopeArgs,
    /// Stop hooks and MCP from calling Jev, until the next `jev setup`
    #[arg(long)]
    disable: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum KeySource {
    /// An environment variable; a key saved in the keyring is removed
    Env,
    /// The OS keyring; the key is read from the terminal, or saved later by `jev login`
    #[value(alias = "dpapi")]
    Keyring,
}

pub(super) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let home = settings::home()?;
    let mut settings = Settings::load(&home)?;
    let may_ask = !args.non_interactive && has_terminal();
    if may_ask && args == Args::default() {
        args = ask_for_settings(&settings)?;
    }
    let project = args.place.project()?;
    change_service(&mut settings, &args)?;
    change_limits(&mut settings, &args)?;
    let transport = settings.transport;
    match (args.credential_source, settings.keyring.contains(&transport)) {
        (Some(KeySource::Keyring), false) if may_ask => {
            auth::store_key(&home, &mut settings, transport)?
        }
        (Some(KeySource::Env), true) => {
            KeyringEntry::new(&home, transport).delete()?;
            settings.keyring.remove(&transport);
        }
        _ => {}
    }
    settings.enabled = !args.disable;
    settings.save(&home)?;

    let mut changes = Vec::new();
    if let Some(host) = args.harness {
        let mut installer = Installer::new(install::launcher()?, project)?;
        changes = installer.install(host)?;
        installer.apply()?;
    }
    let advisor = Advisor::load(Caller::Person)?;
    let status = block_on(async { Ok(Status::read(&advisor, &Deadline::never()).await) })?;
    if args.json {
        print_json(&json!({"runtime": status, "entries": changes}))?;
    } else {
        print(&format!("Saved {}\n\n", Settings::path(&home).display()))?;
        print_table(&doctor::rows(&status))?;
        install::show(&changes, true)?;
    }
    Ok(exit_code_for(install::has_no_conflict(&changes)))
}

fn change_service(settings: &mut Settings, args: &Args) -> anyhow::Result<()> {
    let transport = args.transport.or(args.base_url.as_ref().map(|_| Transport::SelfHosted));
    if let Some(transport) = transport.filter(|transport| *transport != settings.transport) {
        settings.transport = transport;
        settings.base_url = None;
        settings.model = None;
        settings.key_env = None;
        settings.zero_retention = None;
    }
    settings.base_url = args.base_url.clone().or(settings.base_url.take());
    endpoint::address(settings.transport, settings.base_url.as_deref(), "--base-url")?;
    ensure!(args.model.as_ref().is_none_or(|model| !model.trim().is_empty()), "--model is empty");
    settings.model = args.model.clone().or(settings.model.take());
    settings.zero_retention = args.zero_retention.or(settings.zero_retention);
    if let Some(name) = &args.key_env {
        settings.key_env = Some(variable_name(name)?);
    }
    Ok(())
}

fn change_limits(settings: &mut Settings, args: &Args) -> anyhow::Result<()> {
    settings.daily_budget_usd = args.daily_budget.unwrap_or(settings.daily_budget_usd);
    if let Some(zone) = &args.timezone {
        settings.timezone.clone_from(zone);
    }
    settings.zone()?;
    if !args.workspace.is_empty() {
        let roots = args.workspace.iter().map(|folder| existing_folder(folder));
        settings.workspace_roots = roots.collect::<Result<_, _>>()?;
    }
    if let Some(profile) = &args.selection_profile {
        qualification::load(profile)?.check_gates()?;
        settings.selection_profile = Some(profile.canonicalize()?);
    }
    settings.selection_mode = args.selection_mode.unwrap_or(settings.selection_mode);
    ensure!(
        settings.selection_mode < SelectionMode::Select || settings.selection_profile.is_some(),
        "--selection-mode select needs --selection-profile FILE; see `jev qualify --help`"
    );
    Ok(())
}

/// Accepts only capitals, so that a key that is given here by mistake is neither saved nor printed.
fn variable_name(name: &str) -> anyhow::Result<String> {
    let is_plain = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    ensure!(
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_plain),
        "--key-env takes a variable's name, such as MY_JEV_KEY, and never the key itself"
    );
    Ok(name.to_owned())
}

fn ask_for_settings(settings: &Settings) -> anyhow::Result<Args> {
    let question = "Service (typesafe, vercel, openrouter or self-hosted)";
    let transport = prompt::ask(question, settings.transport.name(), |reply| {
        Transport::from_str(reply, true).map_err(|_| "choose one of the four")
    })?;
    // The saved address, model and variable belong to the saved service.
    let defaults = Settings::default();
    let previous = if transport == settings.transport { settings } else { &defaults };
    let mut args = Args { transport: Some(transport), ..Args::default() };
    if transport == Transport::SelfHosted {
        let saved = previous.base_url.as_deref();
        let check =
            |url: &str| endpoint::address(transport, Some(url), "it").map(|_| url.to_owned());
        args.base_url =
            Some(prompt::ask("Address", saved.unwrap_or("http://localhost:8080"), check)?);
        let saved = previous.model.as_deref().unwrap_or(crate::jev::PINNED_MODEL);
        args.model = Some(prompt::ask("Model", saved, str::parse)?);
    }
    let variable = previous.key_env.as_deref().unwrap_or(transport.key_variable());
    let suits_keyring = settings.keyring.contains(&transport)
        || (transport != Transport::SelfHosted && std::env::var_os(variable).is_none());
    let default = if suits_keyring { "keyring" } else { "env" };
    let source = prompt::ask("Where is the key kept (keyring or env)", default, |reply| {
        KeySource::from_str(reply, true).map_err(|_| "choose keyring or env")
    })?;
    args.credential_source = Some(source);
    if source == KeySource::Env {
        args.key_env = Some(prompt::ask("Name of the variable", variable, variable_name)?);
    }
    let budget = settings.daily_budget_usd.to_string();
    args.daily_budget = Some(prompt::ask("Daily budget in dollars", &budget, str::parse)?);
    Ok(args)
}
