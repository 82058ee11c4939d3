//! Nikon's ND2, from version 3, which NIS-Elements has written since its version 4.

mod chunks;
mod loops;
mod planes;
mod read;
mod variant;

use super::Format;
use super::provenance::Room;

pub static ND2: Format = Format {
    name: "ND2",
    extensions: &["nd2"],
    recognises: |head| head.starts_with(chunks::MAGIC),
    open: read::open,
    writing: None,
    room: Room::NONE,
};
