use std::fs::File;
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use winsafe::co::{CREATE, FILE_ATTRIBUTE, FILE_FLAG};

/// The program has no console of its own, so that a double-click opens none.
pub fn use_parents_console() {
    winsafe::AttachConsole(winsafe::PidParent::Parent).ok();
}

/// The child will not take the terminal's Ctrl+C for a crash.
pub fn keep_from_terminal(command: &mut Command) {
    command.creation_flags(CREATE::NEW_PROCESS_GROUP.raw());
}

/// `exit` gets the status that the process should end with.
pub fn on_interrupt(exit: fn(i32)) {
    ctrlc::set_handler(move || exit(130)).expect("it is the only handler");
}

/// Windows has no low limit on handles.
pub fn allow_many_files() -> usize {
    usize::MAX
}

pub fn is_out_of_files(error: &io::Error) -> bool {
    const ERROR_TOO_MANY_OPEN_FILES: i32 = 4;
    error.raw_os_error() == Some(ERROR_TOO_MANY_OPEN_FILES)
}

/// A file here has its room on the disk as soon as it has its length.
pub fn untouched_bytes(_: &File) -> u64 {
    0
}

/// Each user has a temporary folder of their own.
pub fn private_temporary_folder() -> io::Result<PathBuf> {
    let folder = std::env::temp_dir().join("greyscope-cache");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

pub fn copy_of_stdout() -> io::Result<File> {
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

/// It stays in memory while there is room, and ends with the last process that holds it.
pub fn create_temporary(path: &Path) -> io::Result<File> {
    let flags = FILE_ATTRIBUTE::TEMPORARY.raw() | FILE_FLAG::DELETE_ON_CLOSE.raw();
    File::options().read(true).write(true).create_new(true).custom_flags(flags).open(path)
}

/// Several threads may read and write one file through it.
pub trait FileAt {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize>;

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.read_at(&mut bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}

impl FileAt for File {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
        self.seek_read(bytes, offset)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}
