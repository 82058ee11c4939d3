//! DICOM, for reading. Only the attributes that explain the pixels are ever taken from a file.

mod codecs;
mod geometry;
mod header;
mod read;

use std::path::Path;

use super::Format;
use super::image_file::{ImageFile, open_ordinary_file};

const PREAMBLE_BYTES: usize = 128;

pub static DICOM: Format = Format {
    name: "DICOM",
    extensions: &["dcm", "dicom", "ima"],
    recognises: |head| head.get(PREAMBLE_BYTES..) == Some(b"DICM"),
    open: read::open,
    writing: None,
};

pub fn series_of(path: &Path) -> Option<String> {
    ImageFile::recognise(path).filter(|format| format.name == DICOM.name)?;
    let read = || header::Header::read(&open_ordinary_file(path)?);
    let (header, _) = super::cause::guarded(String::new, read).ok()?;
    Some(geometry::place(&header, 0).series)
}
