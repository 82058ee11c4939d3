//! The files of a store. Nothing outside its folder is read, whatever its descriptions and links say.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;
use zarrs::storage::byte_range::{ByteRange, ByteRangeIterator};
use zarrs::storage::{Bytes, MaybeBytesIterator, ReadableStorageTraits, StorageError, StoreKey};

use crate::formats::cause::{Cause, Caused, describe};
use crate::formats::fields::{Fields, require_in_file};
use crate::formats::image_file::open_ordinary_file;
use crate::picture::require_memory;
use crate::platform::FileAt;

pub struct Store {
    /// With its links resolved.
    root: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Caused<Self> {
        Ok(Self { root: folder.canonicalize()? })
    }

    /// None if there is no such file.
    pub fn file(&self, key: &str) -> Caused<Option<File>> {
        match self.root.join(key).canonicalize() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                // A link to nothing stands for a chunk that exists somewhere, and not for an empty one.
                let is_link = self.root.join(key).is_symlink();
                if is_link { Err(format!("{key} is a link to a file that is absent").into()) } else { Ok(None) }
            }
            Err(error) => Err(error.into()),
            Ok(path) if path.starts_with(&self.root) => Ok(Some(open_ordinary_file(&path)?)),
            Ok(_) => Err(format!("{key} leads outside the store's folder").into()),
        }
    }

    pub fn json(&self, key: &str) -> Caused<Option<Value>> {
        let Some(file) = self.file(key)? else { return Ok(None) };
        let text = Fields::read(&file, 0, file.metadata()?.len())?.bytes;
        serde_json::from_slice(&text).map_err(|error| format!("its {key} is damaged: {error}").into())
    }
}

/// The path of something within a group. The group's is empty for the root, and otherwise ends in a slash.
pub fn within(group: &str, path: &str) -> Caused<String> {
    let is_plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains([':', '\\']);
    if !path.trim_end_matches('/').split('/').all(is_plain) {
        return Err(format!("it names the path {path:?}, which is not within the store's folder").into());
    }
    Ok(format!("{group}{}/", path.trim_end_matches('/')))
}

fn read_range(file: &File, range: ByteRange) -> Caused<Bytes> {
    let file_bytes = file.metadata()?.len();
    let (start, length) = match range {
        ByteRange::FromStart(start, length) => (start, length.unwrap_or(file_bytes.saturating_sub(start))),
        ByteRange::Suffix(length) => (file_bytes.saturating_sub(length), length),
    };
    require_in_file(file, start, length)?;
    require_memory(length, || "One of its chunks".into())?;
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes.into())
}

fn storage_error(cause: Cause) -> StorageError {
    StorageError::Other(describe(&*cause))
}

impl ReadableStorageTraits for Store {
    fn get_partial_many<'a>(
        &'a self,
        key: &StoreKey,
        ranges: ByteRangeIterator<'a>,
    ) -> Result<MaybeBytesIterator<'a>, StorageError> {
        let Some(file) = self.file(key.as_str()).map_err(storage_error)? else { return Ok(None) };
        Ok(Some(Box::new(ranges.map(move |range| read_range(&file, range).map_err(storage_error)))))
    }

    fn size_key(&self, key: &StoreKey) -> Result<Option<u64>, StorageError> {
        let file = self.file(key.as_str()).map_err(storage_error)?;
        Ok(file.map(|file| file.metadata()).transpose()?.map(|found| found.len()))
    }

    fn supports_get_partial(&self) -> bool {
        true
    }
}
