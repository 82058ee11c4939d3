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

pub use family::{
    FileAt, allow_many_files, copy_of_stdout, is_out_of_files, keep_from_terminal, on_interrupt,
    private_temporary_folder, untouched_bytes, use_parents_console,
};
pub use files::{MemoryFile, give_name, nameless_file_in, start_writing_back};

/// Ends a sentence about an error for which `is_out_of_files` holds.
pub const OUT_OF_FILES: &str = "too many files are open. Raise the limit, as with `ulimit -n 4096`";
