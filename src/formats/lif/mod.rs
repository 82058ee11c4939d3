//! Leica's LIF: a tree of elements in XML, and a block of uncompressed pixels for each that is an image.

mod layout;
mod read;
mod settings;

use super::Format;
use super::provenance::Room;

pub static LIF: Format = Format {
    name: "LIF",
    extensions: &["lif"],
    recognises: |head| matches!(head, [0x70, 0, 0, 0, _, _, _, _, 0x2a, ..]),
    open: read::open,
    writing: None,
    room: Room::NONE,
};
