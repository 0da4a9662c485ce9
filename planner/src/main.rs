fn main() -> std::process::ExitCode {
    handoff_planner::main()
}
