fn main() -> std::process::ExitCode {
    mill_agent::run()
}
