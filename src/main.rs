fn main() -> std::process::ExitCode {
    crewline::run_cli()
}
