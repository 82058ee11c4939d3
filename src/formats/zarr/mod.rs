//! OME-Zarr: a folder of chunks, with descriptions in JSON. `zarrs` decodes and encodes the chunks.

mod cuts;
mod describe;
mod level;
mod multiscales;
mod progress;
mod pyramid;
mod read;
mod store;
mod write;

use std::path::{Path, PathBuf};

pub use cuts::SharedCuts;
pub use write::{Descriptions, StoreWriter};

use super::provenance::Room;
use super::{Format, Writing};

pub static ZARR: Format = Format {
    name: "OME-Zarr",
    extensions: &["zarr"],
    recognises: |_| false,
    open: read::open,
    writing: Some(Writing::Store),
    room: Room::NONE,
};

/// The file that describes a group or an array in version 3, and then those of version 2.
const DESCRIPTIONS: [&str; 4] = ["zarr.json", ".zattrs", ".zarray", ".zgroup"];
/// The attribute that holds what OME-Zarr has no place for.
const OWN_ATTRIBUTE: &str = "greyscope";

const LENGTH_UNITS: [(&str, &str); 9] = [
    ("kilometer", "km"),
    ("meter", "m"),
    ("inch", "inch"),
    ("centimeter", "cm"),
    ("millimeter", "mm"),
    ("micrometer", "µm"),
    ("nanometer", "nm"),
    ("angstrom", "Å"),
    ("picometer", "pm"),
];

/// The file that stands for a store, if this is the folder of one.
pub fn description_in(folder: &Path) -> Option<PathBuf> {
    DESCRIPTIONS.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

pub fn is_description(path: &Path) -> bool {
    path.file_name().is_some_and(|name| DESCRIPTIONS.iter().any(|known| name == *known))
}

/// A store gets its description last of all.
pub fn is_unfinished(folder: &Path) -> bool {
    folder.join(progress::FOLDER).is_dir() && description_in(folder).is_none()
}

/// Whether it is whole or not.
pub fn is_store(folder: &Path) -> bool {
    folder.join(progress::FOLDER).is_dir() || description_in(folder).is_some()
}
