//! FITS. Its first row is the bottom one.

mod axes;
mod bayer;
mod cards;
pub mod exposure;
mod header;
mod pixel_cards;
mod read;
pub mod sky;
mod wcs;
mod wcs_follow;
pub mod wide_flags;
mod write;

use super::provenance::{AUTHOR, Room};
use super::{Format, Writing};

const BLOCK_BYTES: usize = 2880;
const MAGIC: &[u8] = b"SIMPLE  =";

pub static FITS: Format = Format {
    name: "FITS",
    extensions: &["fits", "fit", "fts"],
    recognises: |head| head.starts_with(MAGIC),
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
    room: Room { holds_text: |key, text| key == AUTHOR && cards::holds_text(text), ..Room::NONE },
};
