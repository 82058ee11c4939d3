//! Files to pages and back. A file is recognised by its content, and written by its extension.

mod atomic;
mod dicom;
mod exif;
mod fits;
mod greys;
mod jpeg;
mod output;
mod photo;
mod png;
mod png_bands;
mod pnm;
mod raster;
mod reader;
mod tiff;

use std::fs::File;
use std::path::Path;

pub use atomic::{make_folder, remove_unfinished_files, write_atomically};
pub use output::Output;
pub use reader::Picture;

use crate::error::{Error, Result};
use crate::picture::{Metadata, Notice, Plane, SampleType};

/// The cause of a failure, which the caller puts in a sentence with the file's name.
type Cause = Box<dyn std::error::Error + Send + Sync>;
type Caused<T> = std::result::Result<T, Cause>;

pub struct Page {
    pub plane: Plane,
    pub metadata: Metadata,
    /// What reading it changed.
    pub notices: Vec<Notice>,
}

trait PageReader: Send {
    fn page_count(&self) -> usize;
    fn read(&mut self, index: usize) -> Caused<Page>;
}

/// A format of one page, decoded when it is asked for.
struct OnePage {
    file: File,
    decode: fn(&mut File) -> Caused<Page>,
}

impl PageReader for OnePage {
    fn page_count(&self) -> usize {
        1
    }

    fn read(&mut self, _: usize) -> Caused<Page> {
        std::io::Seek::rewind(&mut self.file)?;
        (self.decode)(&mut self.file)
    }
}

trait PageWriter: Send {
    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Caused<()>;

    fn takes_bands(&self) -> bool {
        false
    }

    fn write_band(&mut self, _file: &mut File, _rows: &Plane, _top: usize) -> Caused<()> {
        Err("this format takes only whole pages".into())
    }

    fn finish(&mut self, _file: &mut File, _notices: &mut Vec<Notice>) -> Caused<()> {
        Ok(())
    }
}

pub struct Format {
    pub name: &'static str,
    /// The usual one first.
    pub extensions: &'static [&'static str],
    /// Gets the file's first bytes.
    recognises: fn(&[u8]) -> bool,
    open: fn(File) -> Caused<Box<dyn PageReader>>,
    writing: Option<Writing>,
}

struct Writing {
    /// The types it holds. Any other is scaled to the last.
    types: &'static [SampleType],
    holds_many_pages: bool,
    create: fn() -> Box<dyn PageWriter>,
}

/// DICOM is first, because its preamble may look like any other format.
pub static FORMATS: &[&Format] =
    &[&dicom::DICOM, &tiff::TIFF, &png::PNG, &fits::FITS, &pnm::PGM, &jpeg::JPEG, &pnm::PFM, &photo::BMP, &photo::WEBP];

impl Format {
    pub fn is_writable(&self) -> bool {
        self.writing.is_some()
    }

    pub fn has_extension_of(&self, path: &Path) -> bool {
        path.extension().is_some_and(|found| self.extensions.iter().any(|own| found.eq_ignore_ascii_case(own)))
    }

    /// The format that a file of this name is written in.
    pub fn for_output(path: &Path) -> Result<&'static Self> {
        let writable = || FORMATS.iter().copied().filter(|format| format.is_writable());
        writable().find(|format| format.has_extension_of(path)).ok_or_else(|| {
            let extensions: Vec<String> = writable().map(|format| format!(".{}", format.extensions[0])).collect();
            Error::Usage(format!(
                "Cannot write {}: its name must end in one of {}.",
                path.display(),
                extensions.join(", ")
            ))
        })
    }
}

/// Adds the notice that a format has no room for something.
fn note_loss(notices: &mut Vec<Notice>, format: &str, what: impl std::fmt::Display) {
    notices.push(format!("{format} cannot hold {what}, so that is not in the output."));
}

/// How every line of an image's history starts.
pub const HISTORY_PREFIX: &str = "Greyscope ";

fn history_in(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter(|line| line.starts_with(HISTORY_PREFIX)).map(String::from)
}
