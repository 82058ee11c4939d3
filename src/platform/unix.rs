use std::fs::File;
use std::io;
use std::os::fd::AsFd;
pub use std::os::unix::fs::FileExt as FileAt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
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
    // Under nohup, a hang-up must go on being ignored.
    if !is_ignored(SIGHUP) {
        signals.add_signal(SIGHUP).expect("it can be caught");
    }
    std::thread::spawn(move || {
        signals.forever().filter(|&signal| signal != SIGXFSZ).for_each(|signal| exit(128 + signal))
    });
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: the structure is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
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
