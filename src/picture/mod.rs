//! Pixels, their geometry and what is known about them.

mod bins;
mod block;
mod geometry;
mod histogram;
mod info;
mod measure;
mod metadata;
mod missing;
mod noise;
mod orientation;
mod patch;
mod placement;
mod plane;
mod reduced;
mod region;
mod sample;
mod shared_memory;
mod summary;

pub use bins::{Bins, nearest_whole};
pub use block::Block;
pub use geometry::{Corners, Rect, Size};
pub use histogram::Histogram;
pub use info::Info;
pub use metadata::{Calibration, Channel, FitsAxis, FitsHeader, Metadata, MissingMarker, PageOrder};
pub use missing::mark_missing;
pub use orientation::Orientation;
pub use patch::Patch;
pub use placement::Placement;
pub use plane::Plane;
pub use reduced::reduced;
pub use region::{Axis, Extent, PagePosition, Region};
pub(crate) use sample::with_sample;
pub use sample::{Sample, SampleType};
pub use shared_memory::{MemoryHandle, require_memory};
pub use summary::Summary;

/// A sentence that tells the user of a change or a loss they did not ask for.
pub type Notice = String;
