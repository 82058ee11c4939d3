//! Work in which every output depends on all the input that is at hand, so that it cannot be cut freely.

use std::sync::Arc;

use super::{Operation, TileLaunches};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Extent, Patches, Region};

/// An operation that takes a block of one volume at a time. Its result depends a little on where the blocks are cut, so
/// they are cut once for an image, as large as memory allows, and never into tiles. It has its own way of being checked.
pub trait BlockOperation: Send + Sync {
    /// What it needs on a device besides its source and its target.
    fn working_memory(&self, source: Extent) -> WorkingMemory;

    /// Fails if a value of this magnitude would drown the others.
    fn admit(&self, largest_magnitude: f64) -> Result<()>;

    /// Its definition. The input is what the operation `needs` for the output.
    fn reference_of_block(&self, input: &Patches, output: Region, control: &Control) -> Result<Patches>;

    /// An operation with the same program, and the extent of its input, that are small enough for a known-answer test.
    fn miniature(&self) -> (Arc<dyn Operation>, Extent);

    /// As `launch`, with what it takes to check each of these patches of the target.
    fn launch_with_probes(&self, tile: &mut TileLaunches, patches: &[Region]) -> Vec<Box<dyn Probe>>;
}

#[derive(Clone, Copy)]
pub struct WorkingMemory {
    pub total_bytes: usize,
    pub largest_buffer_bytes: usize,
    /// Whether the kernels can count that far.
    pub is_within_limits: bool,
}

/// Checks one patch of a block's result.
pub trait Probe: Send + Sync {
    /// Gives the largest error that it found, or else the rest of a sentence about the device.
    fn judge(&self, observations: &Observations) -> std::result::Result<f64, String>;
}

pub struct Observations<'a> {
    /// The operation's input and output in the patch.
    pub input: &'a Patches,
    pub output: &'a Patches,
    /// All of the plan's.
    pub readbacks: &'a [serde_bytes::ByteBuf],
    /// No value in the block is larger.
    pub largest_magnitude: f64,
}
