//! The demo app.

fn main() -> std::process::ExitCode {
    jev_qa::cli::todo::main()
}
