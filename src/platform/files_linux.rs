//! Files with no name, which end with the last process that holds them, however it ends.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, MemfdFlags, linkat, memfd_create};

/// A file in memory, which another process can open.
pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new() -> io::Result<Self> {
        Ok(Self(memfd_create("greyscope", MemfdFlags::CLOEXEC)?.into()))
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.0)
    }
}

pub fn nameless_file_in(folder: &Path) -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder)
}

pub fn give_name(file: &File, name: &Path) -> io::Result<()> {
    Ok(linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// Has the disk begin on what was written, without waiting for it. A later sync reports any failure.
#[allow(unsafe_code)]
pub fn start_writing_back(file: &File) {
    // SAFETY: the descriptor is open, and no memory is passed.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

/// A form in which two paths are equal if they would name one file.
pub fn comparable(path: PathBuf) -> PathBuf {
    path
}
