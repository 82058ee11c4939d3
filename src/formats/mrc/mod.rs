//! MRC2014 and CCP4 maps, tomograms and stacks of micrographs. Rows are kept in the order of the file.

mod geometry;
mod read;
mod write;

use super::provenance::Room;
use super::{Format, Writing};

pub static MRC: Format = Format {
    name: "MRC",
    extensions: &["mrc", "mrcs", "map"],
    recognises,
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
    room: Room::NONE,
};

const HEADER_BYTES: usize = 1024;
const LABEL_BYTES: usize = 80;
const MOST_LABELS: usize = 10;
/// A label that starts with this goes on with the line of history in the label before it.
const CONTINUATION: &str = "...";

const STACK_OF_IMAGES: i32 = 0;
const VOLUME: i32 = 1;
/// It is added to the space group.
const STACK_OF_VOLUMES: i32 = 400;

/// The mode is a small number, in either byte order.
fn recognises(head: &[u8]) -> bool {
    head.get(at::MAGIC..at::MAGIC + 3) == Some(b"MAP")
        && matches!(head[at::MODE..], [_, 0, 0, 0, ..] | [0, 0, 0, _, ..])
}

/// Where the header's fields start.
mod at {
    pub const LENGTHS: usize = 0;
    pub const MODE: usize = 12;
    pub const STARTS: usize = 16;
    pub const SAMPLING: usize = 28;
    pub const CELL_LENGTHS: usize = 40;
    pub const CELL_ANGLES: usize = 52;
    pub const AXIS_ORDER: usize = 64;
    pub const LEAST_MOST_AND_MEAN: usize = 76;
    pub const SPACE_GROUP: usize = 88;
    pub const EXTENSION_BYTES: usize = 92;
    pub const VERSION: usize = 108;
    pub const IMOD_STAMP: usize = 152;
    pub const IMOD_FLAGS: usize = 156;
    pub const ORIGIN: usize = 196;
    pub const MAGIC: usize = 208;
    pub const BYTE_ORDER: usize = 212;
    pub const DEVIATION: usize = 216;
    pub const LABEL_COUNT: usize = 220;
    pub const LABELS: usize = 224;
}
