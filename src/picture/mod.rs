//! Pixels, their geometry and what is known about them.

mod bins;
mod geometry;
mod histogram;
mod measure;
mod metadata;
mod missing;
mod noise;
mod patch;
mod placement;
mod plane;
mod reduced;
mod sample;
mod shared_memory;
mod statistics;

pub use bins::{Bins, nearest_whole};
pub use geometry::{Rect, Region, Size};
pub use histogram::Histogram;
pub use metadata::{Calibration, FitsHeader, Hyperstack, Metadata};
pub use missing::mark_missing;
pub use patch::Patch;
pub use placement::{Orientation, Placement};
pub use plane::Plane;
pub use reduced::reduced;
pub(crate) use sample::with_sample;
pub use sample::{Sample, SampleType};
pub use shared_memory::{MemoryHandle, require_memory};
pub use statistics::Statistics;

/// A sentence that tells the user of a change or a loss they did not ask for.
pub type Notice = String;
