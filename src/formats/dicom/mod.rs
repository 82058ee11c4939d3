//! DICOM, for reading. Only the attributes that explain the pixels are ever taken from a file.

mod attributes;
mod codecs;
mod data_set;
mod deep_jpeg;
mod elements;
mod frames;
mod geometry;
mod header;
mod read;
mod stream_shape;
mod values;

use std::path::Path;

use super::Format;
use super::image_file::{ImageFile, open_ordinary_file};
use super::provenance::Room;

const PREAMBLE_BYTES: usize = 128;
const MAGIC: &[u8] = b"DICM";

pub static DICOM: Format = Format {
    name: "DICOM",
    extensions: &["dcm", "dicom", "ima"],
    recognises,
    open: read::open,
    writing: None,
    room: Room::NONE,
};

/// A file with no preamble starts with one of the first attributes of group 2 or 8, which is short.
fn recognises(head: &[u8]) -> bool {
    let is_bare = match head {
        [2 | 8, 0, 0..=0x20, 0, _, 0, 0, 0, ..] => true,
        [2 | 8, 0, 0..=0x20, 0, rest @ ..] | [0, 8, 0, 0..=0x20, rest @ ..] => elements::states_type(rest),
        _ => false,
    };
    is_bare || head.starts_with(MAGIC) || head.get(PREAMBLE_BYTES..PREAMBLE_BYTES + MAGIC.len()) == Some(MAGIC)
}

pub fn series_of(path: &Path) -> Option<String> {
    ImageFile::recognise(path).filter(|format| format.name == DICOM.name)?;
    let read = || header::Header::read(&open_ordinary_file(path)?);
    let (header, _) = super::cause::guarded(String::new, read).ok()?;
    Some(geometry::place(&header.attributes, 0).series)
}
