//! A file appears whole under its name, or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use tempfile::TempPath;

use super::Cause;
use super::reader::describe;
use crate::error::{Error, Result};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// For a process that is about to exit. No file is begun or finished while the result is held.
pub fn remove_unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    let mut unfinished = UNFINISHED.lock().unwrap();
    unfinished.drain(..).for_each(|path| drop(fs::remove_file(path)));
    unfinished
}

pub fn write_atomically(path: &Path, contents: &[u8], overwrite: bool) -> Result<()> {
    let (mut file, pending) = PendingFile::create(path, overwrite)?;
    file.write_all(contents).map_err(|error| cannot_write(path, error))?;
    PendingFile::publish(vec![pending])
}

pub fn cannot_write(path: &Path, cause: impl Into<Cause>) -> Error {
    Error::Failed(format!("Cannot write {}: {}.", path.display(), describe(&*cause.into())))
}

pub fn refuse_to_replace(path: &Path, overwrite: bool) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) if path.is_dir() => Err(cannot_write(path, "it is a folder")),
        Ok(_) if !overwrite => Err(cannot_write(path, "it already exists; choose another name, or use --overwrite")),
        _ => Ok(()),
    }
}

/// Written under a hidden name in the same folder, and removed unless it is published.
pub struct PendingFile {
    temporary: Option<TempPath>,
    target: PathBuf,
    overwrite: bool,
}

impl PendingFile {
    pub fn create(path: &Path, overwrite: bool) -> Result<(File, Self)> {
        refuse_to_replace(path, overwrite)?;
        // Replacing a link replaces the file that it names, and keeps that file's permissions.
        let target = path.canonicalize().unwrap_or(path.into());
        let permissions = target.metadata().map_or(Permissions::from_mode(0o666), |found| found.permissions());
        if permissions.readonly() {
            return Err(cannot_write(path, "it is read-only"));
        }
        let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(cannot_write(path, format!("there is no folder {}", folder.display())));
        }
        let mut unfinished = UNFINISHED.lock().unwrap();
        let mut builder = tempfile::Builder::new();
        let created = builder.prefix(".greyscope-").suffix(".part").permissions(permissions).tempfile_in(folder);
        let (file, temporary) =
            created.map_err(|error| cannot_write(path, io::Error::from(error.kind())))?.into_parts();
        unfinished.push(temporary.to_path_buf());
        Ok((file, Self { temporary: Some(temporary), target, overwrite }))
    }

    /// Gives the files their names, all of them before any interruption takes effect.
    pub fn publish(mut files: Vec<Self>) -> Result<()> {
        for file in &files {
            refuse_to_replace(&file.target, file.overwrite)?;
            if let (Some(temporary), true) = (&file.temporary, file.target.exists()) {
                // A power cut must not cost both the old file and the new.
                let synced = File::open(temporary).and_then(|file| file.sync_all());
                synced.map_err(|error| cannot_write(&file.target, error))?;
            }
        }
        let mut unfinished = UNFINISHED.lock().unwrap();
        files.iter_mut().try_for_each(|file| {
            let temporary = file.temporary.take().expect("present until published");
            unfinished.retain(|path| **path != *temporary);
            let named = if file.overwrite {
                temporary.persist(&file.target)
            } else {
                temporary.persist_noclobber(&file.target)
            };
            named.map_err(|error| cannot_write(&file.target, error.error))
        })
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        if let Some(temporary) = self.temporary.take() {
            let mut unfinished = UNFINISHED.lock().unwrap();
            unfinished.retain(|path| **path != *temporary);
            drop(temporary);
        }
    }
}
