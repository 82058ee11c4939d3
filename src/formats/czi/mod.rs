//! Zeiss's CZI: tiles of any size, each with its place along every dimension.

mod description;
mod directory;
mod read;
mod tile;

use super::Format;
use super::provenance::Room;

pub static CZI: Format = Format {
    name: "CZI",
    extensions: &["czi"],
    recognises: |head| head.starts_with(b"ZISRAWFILE"),
    open: read::open,
    writing: None,
    room: Room::NONE,
};
