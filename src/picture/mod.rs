//! Pixels, their geometry and what is known about them.

mod bins;
mod block;
mod control_groups;
mod geometry;
mod histogram;
mod info;
mod measure;
mod metadata;
mod missing;
mod noise;
mod noise_model;
mod optics;
mod orientation;
mod padding;
mod patch;
mod patches;
mod placement;
mod plane;
mod polarity;
mod reduced;
mod reducer;
mod region;
mod sample;
mod shared_memory;
mod skew;
mod summary;

pub use bins::{Bins, nearest_whole};
pub use block::Block;
pub use control_groups::MemoryRoom;
pub use geometry::{Corners, Rect, Size};
pub use histogram::{Histogram, RoughHistogram};
pub use info::Info;
pub use metadata::{
    Calibration, Channel, FitsAxis, FitsHeader, Metadata, MissingMarker, PageOrder, Provenance, WideFlag,
};
pub use missing::{fill_missing, mark_missing, move_off_marker};
pub use noise::Noise;
pub use noise_model::NoiseModel;
pub use optics::Optics;
pub use orientation::Orientation;
pub use padding::Padding;
pub use patch::Patch;
pub use patches::Patches;
pub use placement::Placement;
pub use plane::Plane;
pub use polarity::Polarity;
pub use reduced::reduced;
pub use reducer::{Reducer, Swatch};
pub use region::{Axis, Extent, PagePosition, Region};
pub(crate) use sample::with_sample;
pub use sample::{Sample, SampleType};
pub use shared_memory::{MemoryHandle, available_memory, require_memory};
pub use skew::skew_in_degrees;
pub use summary::Summary;
