#![windows_subsystem = "windows"]

fn main() -> std::process::ExitCode {
    greyscope::cli::main()
}
