//! Where no file can be nameless, a temporary one stands in.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file in the user's temporary folder, which another process can open.
pub struct MemoryFile(NamedTempFile);

impl MemoryFile {
    pub fn new() -> io::Result<Self> {
        tempfile::Builder::new().prefix("greyscope-").make(super::family::create_temporary).map(Self)
    }

    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().into()
    }
}

pub fn nameless_file_in(_: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Other systems have no call for it, and choose the time themselves.
pub fn start_writing_back(_: &File) {}

/// A form in which two paths are equal if they would name one file. These systems usually ignore case.
pub fn comparable(path: PathBuf) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
