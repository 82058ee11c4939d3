//! FITS. Its first row is the bottom one.

mod axes;
mod cards;
mod header;
mod pixel_cards;
mod read;
mod wcs;
mod wcs_follow;
mod write;

use super::{Format, Writing};

const BLOCK_BYTES: usize = 2880;

pub static FITS: Format = Format {
    name: "FITS",
    extensions: &["fits", "fit", "fts"],
    recognises: |head| head.starts_with(b"SIMPLE  ="),
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
};
