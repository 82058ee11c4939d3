//! What differs between Linux, macOS and Windows. Each function has one meaning on all three.

#[cfg(target_os = "linux")]
#[path = "files_linux.rs"]
mod files;
#[cfg(not(target_os = "linux"))]
#[path = "files_elsewhere.rs"]
mod files;

#[cfg(unix)]
#[path = "unix.rs"]
mod family;
#[cfg(windows)]
#[path = "windows.rs"]
mod family;
#[cfg(windows)]
mod windows_drivers;

pub use family::{
    FileAt, TEMPORARY_FOLDER_VARIABLE, alert_without_console, allow_many_files, close_own_console,
    crash_without_dialogs, exit_at_once, flush_c_streams, is_out_of_files, keep_from_terminal, on_interrupt,
    private_temporary_folder, take_stdout, untouched_bytes,
};
pub use files::{MemoryFile, comparable, give_name, nameless_file_in, start_writing_back};
#[cfg(windows)]
pub use windows_drivers::registered_drivers;

/// Ends a sentence about an error for which `is_out_of_files` holds.
pub const OUT_OF_FILES: &str = "too many files are open. Raise the limit, as with `ulimit -n 4096`";
