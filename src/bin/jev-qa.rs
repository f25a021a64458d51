//! Browser QA.

fn main() -> std::process::ExitCode {
    jev_qa::cli::qa::main()
}
