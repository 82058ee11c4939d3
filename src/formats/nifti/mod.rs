//! NIfTI-1 and NIfTI-2, in one file. Voxels are kept in the order of the file: its i, j and k are X, Y and Z.

mod header;
mod quaternion;
mod read;
mod write;

use super::provenance::Room;
use super::{Format, Writing};
use crate::picture::{Axis, PageOrder};

pub static NIFTI: Format = Format {
    name: "NIfTI",
    extensions: &["nii", "nii.gz"],
    recognises: |head| header::Version::of(head).is_some(),
    open: read::open,
    writing: Some(Writing::OneFile(write::create)),
    room: Room::NONE,
};

/// The fifth dimension, which holds a voxel's several values, serves as channels.
const PAGE_ORDER: PageOrder = PageOrder([Axis::C, Axis::T, Axis::Z]);

const LENGTH_UNITS: [(i64, &str); 3] = [(1, "m"), (2, "mm"), (3, "µm")];
const SECONDS: i64 = 8;
/// The code of an extension that holds plain text.
const COMMENT: i32 = 6;
