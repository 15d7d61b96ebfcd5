fn main() -> std::process::ExitCode {
    pipeline_history::cli::main()
}
