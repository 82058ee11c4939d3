fn main() -> std::process::ExitCode {
    greyscope::cli::main()
}
