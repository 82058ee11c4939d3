use super::Source;
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Region, fill_missing};

/// A block of an f32 image, in which each missing pixel has the value of the nearest present one.
///
/// `reach` is the extent of input that one pixel of a result depends on. Only a missing pixel that is within reach of a
/// present one can affect a result. The search goes far enough for those, so the result does not depend on `region`.
pub fn read_filled(source: &dyn Source, region: Region, reach: Extent, control: &Control) -> Result<Block> {
    let extent = source.info().extent;
    let slices = reach.along(Axis::Z) / 2;
    let frames = reach.along(Axis::T) / 2;
    let margin = Axis::ALL.iter().map(|&axis| reach.along(axis)).sum();
    let searched = region
        .grown(Axis::Z, slices, extent)
        .grown(Axis::T, frames, extent)
        .grown(Axis::Y, margin, extent)
        .grown(Axis::X, margin, extent);
    let block = source.read(searched, control)?.cut_to(searched)?;
    fill_missing(&block, slices, frames)
}
