use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::AsFd;
pub use std::os::unix::fs::FileExt as FileAt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMPDIR";

/// No terminal opens for a program that is started from the desktop.
pub fn close_own_console() {}

/// A desktop keeps its programs' stderr in its log.
pub fn alert_without_console(_message: &str) {}

/// Nothing holds up a crash here.
pub fn crash_without_dialogs() {}

/// The child will not take the terminal's Ctrl+C for a crash.
pub fn keep_from_terminal(command: &mut Command) {
    command.process_group(0);
}

/// `exit` gets the status that the process should end with.
pub fn on_interrupt(exit: fn(i32)) {
    // Catching SIGXFSZ turns a limit on file sizes into an ordinary error.
    // It fails only for want of file descriptors. The signals then end the process in their usual way.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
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

/// Raises the limit on open files as far as a process may, and returns it. Each image in memory, each worker and each
/// output that has no name yet holds one, and macOS starts a process with only 256.
pub fn allow_many_files() -> usize {
    // macOS refuses more than this, whatever its hard limit says.
    const MOST_ON_MACOS: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let most = if cfg!(target_os = "macos") { MOST_ON_MACOS } else { u64::MAX };
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(most);
    if limit.current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).ok();
    }
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}

pub fn is_out_of_files(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// How much of a file has been given no memory or disk yet.
pub fn untouched_bytes(file: &File) -> u64 {
    file.metadata().map_or(0, |found| found.len().saturating_sub(512 * found.blocks()))
}

/// A folder that outlasts this run. It may hold programs, so one that anyone else could write to is refused.
pub fn private_temporary_folder() -> io::Result<PathBuf> {
    let user = geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("greyscope-cache-{user}"));
    DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        Ok(folder)
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

/// Unlike `exit`, it cannot be held up by a driver that hangs.
#[allow(unsafe_code)]
pub fn exit_at_once() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Returns what was stdout. Whatever is printed from now on goes to stderr.
#[allow(unsafe_code)]
pub fn take_stdout() -> io::Result<File> {
    let taken = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and nothing here owns either.
    if unsafe { libc::dup2(2, 1) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(taken.into())
}

#[allow(unsafe_code)]
pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

#[cfg(not(target_os = "linux"))]
pub fn create_temporary(path: &std::path::Path) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::mode(&mut File::options(), 0o600)
        .read(true)
        .write(true)
        .create_new(true)
        .open(path)
}
