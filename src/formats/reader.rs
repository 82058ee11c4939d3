//! Opens a file of any format, and turns whatever goes wrong into one sentence.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Cause, Caused, FORMATS, Format, Page, PageReader};
use crate::error::{Error, Result};

const HEAD_BYTES: u64 = 132;
pub(super) const MOST_PAGES: usize = 1_000_000;
pub(super) const TRUNCATED: &str = "the file is truncated: it ends before its data does";

/// An open image file, whose pages are read one at a time.
pub struct Picture {
    name: String,
    pub format: &'static Format,
    file_bytes: usize,
    reader: Box<dyn PageReader>,
}

impl Picture {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_file(path.display().to_string(), || open_file(path))
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::from_file(name.into(), || {
            let mut file = tempfile::tempfile()?;
            file.write_all(bytes)?;
            Ok(file)
        })
    }

    /// The format of a file, if it is an image.
    pub fn recognise(path: &Path) -> Option<&'static Format> {
        recognise(&mut open_file(path).ok()?).ok()
    }

    fn from_file(name: String, open: impl FnOnce() -> Caused<File>) -> Result<Self> {
        let (format, file_bytes, reader) = guarded(&name, || {
            let mut file = open()?;
            let (format, file_bytes) = (recognise(&mut file)?, file.metadata()?.len() as usize);
            let reader = (format.open)(file)?;
            match reader.page_count() {
                0 => Err(format!("this {} file holds no image", format.name).into()),
                1..=MOST_PAGES => Ok((format, file_bytes, reader)),
                _ => Err(too_many_pages()),
            }
        })?;
        Ok(Self { name, format, file_bytes, reader })
    }

    pub fn file_bytes(&self) -> usize {
        self.file_bytes
    }

    pub fn page_count(&self) -> usize {
        self.reader.page_count()
    }

    pub fn page(&mut self, index: usize) -> Result<Page> {
        assert!(index < self.page_count());
        let name =
            if self.page_count() > 1 { format!("page {} of {}", index + 1, self.name) } else { self.name.clone() };
        guarded(&name, || self.reader.read(index))
    }
}

pub(super) fn too_many_pages() -> Cause {
    format!("it claims more than {MOST_PAGES} pages, which is the limit").into()
}

fn open_file(path: &Path) -> Caused<File> {
    // Opening a pipe could wait for ever.
    match path.metadata()? {
        found if found.is_dir() => Err("it is a folder".into()),
        found if !found.is_file() => Err("it is not an ordinary file".into()),
        _ => Ok(File::open(path)?),
    }
}

fn recognise(file: &mut File) -> Caused<&'static Format> {
    let mut head = Vec::new();
    file.rewind()?;
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    file.rewind()?;
    if head.is_empty() {
        return Err("the file is empty".into());
    }
    FORMATS.iter().copied().find(|format| (format.recognises)(&head)).ok_or_else(|| {
        let names: Vec<&str> = FORMATS.iter().map(|format| format.name).collect();
        format!("it is not an image in a format that Greyscope reads ({})", names.join(", ")).into()
    })
}

/// Codecs panic on some damaged files. That is one more way of saying that the file is damaged.
fn guarded<T>(name: &str, read: impl FnOnce() -> Caused<T>) -> Result<T> {
    static READS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // Only other crates' files have absolute paths, so a bug here is still reported.
            let in_a_codec = info.location().is_some_and(|location| Path::new(location.file()).is_absolute());
            if !in_a_codec || READS_UNDER_WAY.load(Ordering::SeqCst) == 0 {
                report(info);
            }
        }));
    });
    READS_UNDER_WAY.fetch_add(1, Ordering::SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    READS_UNDER_WAY.fetch_sub(1, Ordering::SeqCst);
    let cause = match result {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(cause)) => describe(&*cause),
        Err(_) => "its compressed data is damaged".into(),
    };
    Err(Error::Failed(format!("Cannot read {name}: {cause}.")))
}

pub(super) fn describe(cause: &(dyn std::error::Error + 'static)) -> String {
    let mut sources = std::iter::successors(Some(cause), |error| error.source());
    let text = match sources.find_map(|error| error.downcast_ref::<io::Error>()) {
        Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => TRUNCATED.into(),
        Some(error) => error.to_string().split(" (os error").next().unwrap_or_default().to_owned(),
        None => cause.to_string(),
    };
    let mut text = text.trim().trim_end_matches('.').replace(char::is_control, " ");
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_name = first_word == "Greyscope" || first_word.chars().skip(1).any(char::is_uppercase);
    text.get_mut(..1).filter(|_| !is_name).into_iter().for_each(str::make_ascii_lowercase);
    text
}
