//! DICOM, for reading. Only the attributes that explain the pixels are ever taken from a file.

mod codecs;
mod header;
mod read;

use super::Format;

const PREAMBLE_BYTES: usize = 128;

pub static DICOM: Format = Format {
    name: "DICOM",
    extensions: &["dcm", "dicom", "ima"],
    recognises: |head| head.get(PREAMBLE_BYTES..) == Some(b"DICM"),
    open: |file| Ok(Box::new(read::Reader::open(file)?)),
    writing: None,
};
