//! A file appears whole under its name, or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use tempfile::TempPath;

use super::cause::{Cause, describe};
use crate::error::{Error, Result};
use crate::platform::{give_name, nameless_file_in};

static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// For a process that is about to exit. No file is begun or finished while the result is held.
pub fn remove_unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    let unfinished = UNFINISHED.lock().unwrap();
    unfinished.iter().for_each(|path| drop(fs::remove_file(path)));
    unfinished
}

pub fn write_atomically(path: &Path, contents: &[u8], overwrite: bool) -> Result<()> {
    let (mut file, mut pending) = PendingFile::create(path, overwrite)?;
    file.write_all(contents).map_err(|error| cannot_write(path, error))?;
    pending.close(file)?;
    PendingFile::publish(vec![pending])
}

/// With any folders above it that are absent.
pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .map_err(|error| Error::Failed(format!("Cannot make the folder {}: {error}.", folder.display())))
}

pub fn cannot_write(path: &Path, cause: impl Into<Cause>) -> Error {
    Error::CannotWrite { name: path.display().to_string(), cause: describe(&*cause.into()) }
}

pub fn refuse_to_replace(path: &Path, overwrite: bool) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) if path.is_dir() => Err(cannot_write(path, "it is a folder")),
        Ok(_) if !overwrite => Err(Error::AlreadyExists(path.into())),
        _ => Ok(()),
    }
}

/// Written beside its target, and removed unless it is published.
pub struct PendingFile {
    /// A hidden name. Where the file system allows, it has none until it is whole, so a kill leaves nothing.
    temporary: Option<TempPath>,
    target: PathBuf,
    overwrite: bool,
}

impl PendingFile {
    pub fn create(path: &Path, overwrite: bool) -> Result<(File, Self)> {
        refuse_to_replace(path, overwrite)?;
        // Replacing a link replaces the file that it names, and keeps that file's permissions.
        let target = path.canonicalize().unwrap_or(path.into());
        let permissions = target.metadata().map(|found| found.permissions()).ok();
        let mut pending = Self { temporary: None, target, overwrite };
        if permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(cannot_write(path, "it is read-only"));
        } else if !pending.folder().is_dir() {
            return Err(cannot_write(path, format!("there is no folder {}", pending.folder().display())));
        }
        let file = nameless_file_in(pending.folder())
            .or_else(|_| pending.hide(|name| File::options().read(true).write(true).create_new(true).open(name)))
            .map_err(|error| cannot_write(path, error))?;
        // Some file systems have no permissions to set.
        permissions.map(|permissions| file.set_permissions(permissions));
        Ok((file, pending))
    }

    /// For when the file is whole.
    pub fn close(&mut self, file: File) -> Result<()> {
        // A power cut must not cost both the old file and the new.
        let mut closed = if self.target.exists() { file.sync_all() } else { Ok(()) };
        if self.temporary.is_none() {
            closed = closed.and_then(|()| self.hide(|name| give_name(&file, name)));
        } else {
            // A network file system may report a full disk only now.
            closed = closed.and_then(|()| file.sync_all());
        }
        closed.map_err(|error| cannot_write(&self.target, error))
    }

    fn folder(&self) -> &Path {
        self.target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    fn hide<T>(&mut self, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<T> {
        let mut unfinished = UNFINISHED.lock().unwrap();
        let (made, temporary) =
            tempfile::Builder::new().prefix(".greyscope-").suffix(".part").make_in(self.folder(), make)?.into_parts();
        unfinished.insert(temporary.to_path_buf());
        self.temporary = Some(temporary);
        Ok(made)
    }

    /// Gives the files their names, all of them before any interruption takes effect.
    pub fn publish(mut files: Vec<Self>) -> Result<()> {
        files.iter().try_for_each(|file| refuse_to_replace(&file.target, file.overwrite))?;
        let mut unfinished = UNFINISHED.lock().unwrap();
        files.iter_mut().try_for_each(|file| {
            let temporary = file.temporary.take().expect("closed first");
            unfinished.remove(&*temporary);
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
            unfinished.remove(&*temporary);
            drop(temporary);
        }
    }
}
