//! TIFF and BigTIFF, with the stacks of ImageJ and OME.

mod chunks;
mod codecs;
mod directory;
mod imagej;
mod ome;
mod read;
mod tags;
mod write;

use super::{Format, Writing};
use crate::picture::{Hyperstack, SampleType};

pub static TIFF: Format = Format {
    name: "TIFF",
    extensions: &["tif", "tiff", "btf"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open: |file| Ok(Box::new(read::Reader::open(file)?)),
    writing: Some(Writing {
        types: &SampleType::ALL,
        holds_many_pages: true,
        create: || Box::<write::Writer>::default(),
    }),
};

/// Whether anything is lost when only a stack's pages are kept.
pub fn says_more_than_pixels(stack: &Hyperstack) -> bool {
    stack.length('C') * stack.length('T') > 1
        || ["spacing", "finterval", "cf"].iter().any(|key| stack.property(key).is_some())
        || !(stack.labels.is_empty() && stack.luts.is_empty() && stack.info.is_empty())
}
