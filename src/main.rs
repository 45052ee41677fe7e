fn main() -> std::process::ExitCode {
    mcp_evidence::cli::run()
}
