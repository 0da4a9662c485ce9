fn main() -> std::process::ExitCode {
    handoff_executor::main()
}
