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

pub use family::{FileAt, copy_of_stdout, keep_from_terminal, on_interrupt, use_parents_console};
pub use files::{MemoryFile, allow_most_open_files, give_name, nameless_file_in};
