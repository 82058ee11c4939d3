use super::Source;
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Region, fill_missing};

/// A block of an f32 image, in which each missing pixel has the value of the nearest present one.
///
/// `reach` is the extent of input that one pixel of a result depends on. Only a missing pixel that is within reach of a
/// present one can affect a result. The search goes far enough for those, so the result does not depend on `region`.
pub fn read_filled(source: &dyn Source, region: Region, reach: Extent, control: &Control) -> Result<Block> {
    let searched = searched_to_fill(region, reach, source.info().extent);
    let block = source.read(searched, control)?.cut_to(searched)?;
    fill_missing(&block, reach.along(Axis::Z) / 2, reach.along(Axis::T) / 2)
}

/// What `read_filled` reads of an image of this extent.
pub fn searched_to_fill(region: Region, reach: Extent, extent: Extent) -> Region {
    let margin = Axis::ALL.iter().map(|&axis| reach.along(axis)).sum();
    region
        .grown(Axis::Z, reach.along(Axis::Z) / 2, extent)
        .grown(Axis::T, reach.along(Axis::T) / 2, extent)
        .grown(Axis::Y, margin, extent)
        .grown(Axis::X, margin, extent)
}
