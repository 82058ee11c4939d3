//! A pass whose operation cannot be cut into tiles. It cuts each volume once, into large blocks, and keeps their results.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Pass;
use crate::control::Control;
use crate::engine::block_grid::{block_extent, blocks_over, require_room};
use crate::engine::kept_blocks::KeptBlocks;
use crate::error::Result;
use crate::picture::{Block, Extent, PagePosition, Region};
use crate::source::BlockLimits;

pub struct Blocks {
    /// For each channel that has been read, since each may have a PSF of its own.
    extents: HashMap<usize, Extent>,
    kept: KeptBlocks,
}

impl Blocks {
    pub fn new(limits: BlockLimits) -> Self {
        Self { extents: HashMap::new(), kept: KeptBlocks::new(limits) }
    }
}

impl Pass {
    pub(super) fn read_by_blocks(&self, region: Region, control: &Control) -> Result<Block> {
        let mut blocks = self.blocks.lock().unwrap();
        let mut regions = Vec::new();
        for part in self.split_by_pipeline(region) {
            let extent = match blocks.extents.entry(part.page(0).c) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => *place.insert(self.choose_block_extent(part.page(0), control)?),
            };
            regions.extend(blocks_over(part, extent, self.info.extent));
        }
        blocks.kept.assemble(region, &regions, |block| {
            let mut output = Block::new(block, self.info.sample_type)?;
            self.compute(block, &mut output, control)?;
            Ok(output)
        })
    }

    /// The largest that there is room for, unless another process has begun the same store.
    fn choose_block_extent(&self, page: PagePosition, control: &Control) -> Result<Extent> {
        let room = self.dispatcher.room_for_blocks(control)?;
        let pipeline = self.pipeline(page, control)?;
        let own = block_extent(&pipeline, room)?;
        let Some(cuts) = self.dispatcher.shared_cuts.get() else { return Ok(own) };
        let agreed = cuts.agree(self.index, page.c, own)?;
        let agreed = Extent::from_fn(|axis| agreed.along(axis).min(self.info.extent.along(axis)));
        require_room(&pipeline, agreed, room)?;
        Ok(agreed)
    }
}
