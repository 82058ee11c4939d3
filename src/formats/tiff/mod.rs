//! TIFF and BigTIFF, with the stacks of ImageJ and OME.

mod chunks;
mod codecs;
mod directory;
mod imagej;
mod imagej_block;
mod imagej_curve;
mod imagej_write;
mod instruments;
mod layout;
mod lsm;
mod metamorph;
mod micro_manager;
mod ome;
mod ome_files;
mod ome_optics;
mod ome_write;
mod other_tags;
mod packed;
mod read;
mod series;
mod shaped;
mod stated_values;
mod tags;
mod write;

pub use codecs::unpack_bits;
pub use packed::{Compression, Packing};

use super::{Format, Writing};

pub static TIFF: Format = Format {
    name: "TIFF",
    extensions: &["tif", "tiff", "btf"],
    recognises: |head| [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic)),
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
    room: other_tags::ROOM,
};
