//! An image is something that can be asked for a region. A file is one, and so is the result of steps on another.

mod blocks;
mod cached;
mod filled;
mod reductions;
mod spill;
mod statistics;
mod stored;
mod tracking;

use std::ops::Add;

pub use blocks::{BlockLimits, plan_blocks, plan_blocks_of_bands};
pub use cached::{Cached, Gathered};
pub use filled::{read_filled, searched_to_fill};
pub use spill::Spill;
pub use statistics::{Choice, Statistics};
pub use stored::{FileImage, MemoryImage};
pub use tracking::{Matches, Tracking};

use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Info, Region};

pub trait Source: Send + Sync {
    fn info(&self) -> &Info;

    fn access(&self) -> Access;

    /// What it decodes at once. Blocks that are cut at multiples of this share no chunk.
    fn chunk(&self) -> Extent {
        Extent::ONE
    }

    /// The block covers the region, and may hold more.
    fn read(&self, region: Region, control: &Control) -> Result<Block>;

    /// What `read` would take. To know that, a step may first have to gather its statistics.
    fn footprint(&self, region: Region, _control: &Control) -> Result<Footprint> {
        Ok(Footprint::of_stored(self.info(), region))
    }
}

/// What it costs to ask a source for a part of a page, or for the same part twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Any rows come straight from a file or from memory.
    Direct,
    /// Any region is computed anew.
    Computed,
    /// Any part of a page takes decoding or computing all of it.
    WholePages,
}

/// What reading a region takes, counting all the sources behind it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// Of memory.
    pub bytes: usize,
    /// Roughly how long, in the time that it takes to move a byte.
    pub cost: f64,
    /// How many pages of files it reads from.
    pub stored_pages: usize,
}

impl Footprint {
    /// Going to another page of a file takes about as long as reading this many bytes.
    const COST_OF_A_PAGE: f64 = 32e3;

    pub fn of_stored(info: &Info, region: Region) -> Self {
        let rows = region.with(Axis::X, 0..info.extent.along(Axis::X));
        let bytes = rows.pixel_count().saturating_mul(info.sample_type.bytes());
        let stored_pages = region.page_count();
        Self { bytes, cost: bytes as f64 + stored_pages as f64 * Self::COST_OF_A_PAGE, stored_pages }
    }

    /// A part of a chunk costs as much as all of it. The chunks at a block's edges are its neighbours' too, and are kept.
    pub fn of_chunks(info: &Info, chunk: Extent, region: Region) -> Self {
        let least = |axis| chunk.along(axis).min(info.extent.along(axis));
        let decoded = Extent::from_fn(|axis| region.extent().along(axis).max(least(axis)));
        Self { stored_pages: region.page_count(), ..Self::of_stored(info, decoded.whole()) }
    }
}

impl Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.saturating_add(other.bytes),
            cost: self.cost + other.cost,
            stored_pages: self.stored_pages.max(other.stored_pages),
        }
    }
}
