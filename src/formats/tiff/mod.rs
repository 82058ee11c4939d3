//! TIFF and BigTIFF, with the stacks of ImageJ and OME.

mod chunks;
mod codecs;
mod directory;
mod imagej;
mod imagej_block;
mod imagej_write;
mod layout;
mod ome;
mod ome_write;
mod read;
mod series;
mod tags;
mod write;

use super::{Format, Writing};

pub static TIFF: Format = Format {
    name: "TIFF",
    extensions: &["tif", "tiff", "btf"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
};
