//! A file appears whole under its name, or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use tempfile::TempPath;

use super::cause::{Cause, Caused, describe};
use crate::error::{Error, Result};
use crate::platform::{allow_many_files, give_name, nameless_file_in};

static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A nameless file lasts only while it is open, so whole ones may take up to half of what a process can open.
static WAITING_OPEN: AtomicUsize = AtomicUsize::new(0);
static MOST_WAITING_OPEN: LazyLock<usize> = LazyLock::new(|| allow_many_files() / 2);
/// Up to this many wait without the limit being asked for, or raised.
const FEW_FILES: usize = 16;

/// For a process that is about to exit. No file is begun or finished while the result is held.
pub fn remove_unfinished_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    let unfinished = UNFINISHED.lock().unwrap();
    for path in unfinished.iter() {
        fs::remove_file(path).ok();
    }
    unfinished
}

pub fn write_atomically(path: &Path, contents: &[u8], overwrite: bool) -> Result<()> {
    write_whole(path, contents, IfTaken::replace_if(overwrite))
}

/// For contents that are made as they are written. An `Error` that stops `write` is returned as it is.
pub fn write_atomically_with(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut BufWriter<File>) -> Caused<()>,
) -> Result<()> {
    let (file, mut pending) = PendingFile::create(path, IfTaken::replace_if(overwrite))?;
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)
        .map_err(|cause| cause.downcast().map_or_else(|cause| cannot_write(path, cause), |own| *own))?;
    pending.close(buffered.into_inner().map_err(|error| cannot_write(path, error.into_error()))?)?;
    PendingFile::publish(vec![pending])
}

/// Of several processes that write it at once, the first wins.
pub fn write_unless_taken(path: &Path, contents: &[u8]) -> Caused<()> {
    write_whole(path, contents, IfTaken::Keep).map_err(|error| match error {
        Error::CannotWrite { cause, .. } => cause.into(),
        other => other.into(),
    })
}

fn write_whole(path: &Path, contents: &[u8], if_taken: IfTaken) -> Result<()> {
    let (mut file, mut pending) = PendingFile::create(path, if_taken)?;
    file.write_all(contents).map_err(|error| cannot_write(path, error))?;
    pending.close(file)?;
    PendingFile::publish(vec![pending])
}

/// With any folders above it that are absent.
pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .map_err(|error| Error::Failed(format!("Cannot make the folder {}: {error}.", folder.display())))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

pub fn cannot_write(path: &Path, cause: impl Into<Cause>) -> Error {
    Error::CannotWrite { name: path.display().to_string(), cause: describe(&*cause.into()) }
}

/// An empty file is what a crash, or a program that only reserved the name, leaves.
pub fn holds_something(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0)
}

/// What to do where a file's name is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum IfTaken {
    Refuse,
    Replace,
    /// The file that is there stays, unless it is empty.
    Keep,
}

impl IfTaken {
    pub fn replace_if(overwrite: bool) -> Self {
        if overwrite { Self::Replace } else { Self::Refuse }
    }

    pub fn check(self, path: &Path) -> Result<()> {
        match path.symlink_metadata() {
            Ok(_) if path.is_dir() => Err(cannot_write(path, "it is a folder")),
            Ok(_) if self == Self::Refuse => Err(Error::AlreadyExists(path.into())),
            _ => Ok(()),
        }
    }
}

/// Written beside its target, and removed unless it is published.
pub struct PendingFile {
    /// Where the file system allows, the file has no name until it is published, so a kill leaves nothing.
    nameless: Option<File>,
    /// Otherwise it has a hidden one.
    temporary: Option<TempPath>,
    /// With its links resolved, which on Windows also frees it from the limit of 260 characters.
    target: PathBuf,
    /// The target as the user named it, for messages.
    name: PathBuf,
    if_taken: IfTaken,
}

impl PendingFile {
    pub fn create(path: &Path, if_taken: IfTaken) -> Result<(File, Self)> {
        if_taken.check(path)?;
        // Replacing a link replaces the file that it names, and keeps that file's permissions.
        let in_resolved_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        let target = path.canonicalize().ok().or_else(in_resolved_folder).unwrap_or(path.into());
        let permissions = target.metadata().map(|found| found.permissions()).ok();
        let mut pending = Self { nameless: None, temporary: None, target, name: path.into(), if_taken };
        if if_taken == IfTaken::Replace && permissions.as_ref().is_some_and(Permissions::readonly) {
            return Err(cannot_write(path, "it is read-only"));
        } else if !pending.folder().is_dir() {
            return Err(cannot_write(path, format!("there is no folder {}", folder_of(path).display())));
        }
        let create_new = |name: &Path| File::options().read(true).write(true).create_new(true).open(name);
        let file = nameless_file_in(pending.folder())
            .or_else(|_| pending.hide(&mut UNFINISHED.lock().unwrap(), create_new))
            .map_err(|error| cannot_write(path, error))?;
        if let Some(permissions) = permissions {
            // Some file systems have no permissions to set.
            file.set_permissions(permissions).ok();
        }
        Ok((file, pending))
    }

    /// For when the file is whole.
    pub fn close(&mut self, file: File) -> Result<()> {
        // After a power cut, a name must not stand for an empty file. A network may report a full disk only now.
        file.sync_data().map_err(|error| cannot_write(&self.name, error))?;
        if self.temporary.is_some() {
            return Ok(());
        }
        let waiting = WAITING_OPEN.fetch_add(1, Ordering::Relaxed);
        self.nameless = Some(file);
        if waiting >= FEW_FILES && waiting >= *MOST_WAITING_OPEN {
            self.give_hidden_name(&mut UNFINISHED.lock().unwrap()).map_err(|error| cannot_write(&self.name, error))?;
        }
        Ok(())
    }

    fn folder(&self) -> &Path {
        folder_of(&self.target)
    }

    fn take_nameless(&mut self) -> Option<File> {
        let file = self.nameless.take()?;
        WAITING_OPEN.fetch_sub(1, Ordering::Relaxed);
        Some(file)
    }

    fn give_hidden_name(&mut self, unfinished: &mut BTreeSet<PathBuf>) -> io::Result<()> {
        self.take_nameless().map_or(Ok(()), |file| self.hide(unfinished, |name| give_name(&file, name)))
    }

    fn hide<T>(
        &mut self,
        unfinished: &mut BTreeSet<PathBuf>,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let (made, temporary) =
            tempfile::Builder::new().prefix(".greyscope-").suffix(".part").make_in(self.folder(), make)?.into_parts();
        unfinished.insert(temporary.to_path_buf());
        self.temporary = Some(temporary);
        Ok(made)
    }

    /// Gives the files their names, all of them before any interruption takes effect.
    pub fn publish(mut files: Vec<Self>) -> Result<()> {
        for file in &files {
            file.if_taken.check(&file.name)?;
        }
        let mut unfinished = UNFINISHED.lock().unwrap();
        for file in &mut files {
            match file.take_name(&mut unfinished) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(cannot_write(&file.name, error));
                }
                Err(_) if file.if_taken != IfTaken::Keep => return Err(Error::AlreadyExists(file.name.clone())),
                _ => {}
            }
        }
        Ok(())
    }

    fn take_name(&mut self, unfinished: &mut BTreeSet<PathBuf>) -> io::Result<()> {
        let is_taken = self.target.symlink_metadata().is_ok();
        let replaces = self.if_taken == IfTaken::Replace
            || self.if_taken == IfTaken::Keep && is_taken && !holds_something(&self.target);
        if !replaces && let Some(file) = self.take_nameless() {
            return give_name(&file, &self.target);
        }
        // Only a rename can replace a file.
        self.give_hidden_name(unfinished)?;
        let mut temporary = self.temporary.take().expect("it was closed first");
        unfinished.remove(&*temporary);
        if !replaces {
            return temporary.persist_noclobber(&self.target).map_err(|error| error.error);
        }
        // On Windows, `persist` cannot replace a file that is open, as the job's own input is.
        fs::rename(&temporary, &self.target)?;
        temporary.disable_cleanup(true);
        Ok(())
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        self.take_nameless();
        if let Some(temporary) = self.temporary.take() {
            let mut unfinished = UNFINISHED.lock().unwrap();
            unfinished.remove(&*temporary);
            drop(temporary);
        }
    }
}
