fn main() -> std::process::ExitCode {
    crash_server::cli::run()
}
