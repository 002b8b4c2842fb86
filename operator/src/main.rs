fn main() -> std::process::ExitCode {
    mill::run()
}
