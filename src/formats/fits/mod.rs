//! FITS. Its first row is the bottom one.

mod cards;
mod read;
mod wcs;
mod write;

use super::{Format, Writing};
use crate::picture::SampleType;

const BLOCK_BYTES: usize = 2880;

pub static FITS: Format = Format {
    name: "FITS",
    extensions: &["fits", "fit", "fts"],
    recognises: |head| head.starts_with(b"SIMPLE  ="),
    open: |file| Ok(Box::new(read::Reader::open(file)?)),
    writing: Some(Writing {
        types: &SampleType::ALL,
        holds_many_pages: true,
        create: || Box::<write::Writer>::default(),
    }),
};
