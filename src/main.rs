//! The `crewline` binary.

fn main() -> std::process::ExitCode {
    crewline::run_cli()
}
