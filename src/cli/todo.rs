//! The `jev-todo` command line.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::demo::{App, Variant};
use crate::support::text::printable;

/// A small todo app to try jev-qa on, healthy or with a planted defect
#[derive(Parser)]
#[command(name = "jev-todo", version)]
struct Cli {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 8767)]
    port: u16,
    /// The SQLite file. A faulty variant adds its name, as in todo.lost-save.sqlite3
    #[arg(long, value_name = "FILE", default_value = "artifacts/todo.sqlite3")]
    database: PathBuf,
    /// The defect to plant in "create"
    #[arg(long, value_enum, default_value_t = Variant::Healthy)]
    variant: Variant,
    /// Do not log requests
    #[arg(long)]
    quiet: bool,
}

/// Runs `jev-todo` with the process's arguments.
pub fn main() -> ExitCode {
    match serve(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(cli: Cli) -> anyhow::Result<()> {
    let app = App::bind((&cli.host, cli.port), &cli.database, cli.variant).await?;
    let variant = cli.variant.name();
    let database = app.database.display();
    let _ = writeln!(io::stdout(), "jev-todo ({variant}, {database}) at http://{}/", app.address);
    let app = if cli.quiet { app } else { app.logging(log) };
    Ok(app.serve().await?)
}

fn log(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}
