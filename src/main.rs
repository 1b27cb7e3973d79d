fn main() -> std::process::ExitCode {
    web_ai::run()
}
