use std::fs::File;
use std::io;
use std::os::fd::AsFd;
pub use std::os::unix::fs::FileExt as FileAt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// A Unix program has its parent's already.
pub fn use_parents_console() {}

/// The child will not take the terminal's Ctrl+C for a crash.
pub fn keep_from_terminal(command: &mut Command) {
    command.process_group(0);
}

/// `exit` gets the status that the process should end with.
pub fn on_interrupt(exit: fn(i32)) {
    // Catching SIGXFSZ turns a limit on file sizes into an ordinary error.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ]).expect("these signals can be caught");
    std::thread::spawn(move || {
        signals.forever().filter(|&signal| signal != SIGXFSZ).for_each(|signal| exit(128 + signal))
    });
}

pub fn copy_of_stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn create_temporary(path: &std::path::Path) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::mode(&mut File::options(), 0o600)
        .read(true)
        .write(true)
        .create_new(true)
        .open(path)
}
