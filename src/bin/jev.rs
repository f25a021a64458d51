//! The coding harness and the Jev utilities.

fn main() -> std::process::ExitCode {
    jev_qa::cli::jev::main()
}
