//! The blocks that a pass has computed. One can take minutes, and its pages are asked for one by one.

use std::collections::VecDeque;

use crate::error::Result;
use crate::picture::{Axis, Block, Region, SampleType};
use crate::source::{BlockLimits, Spill};

const MOST_KEPT_BYTES: usize = 256 << 20;

pub struct KeptBlocks {
    /// The oldest is first.
    blocks: VecDeque<Kept>,
    /// Beyond this, older blocks leave memory.
    most_bytes: usize,
}

struct Kept {
    region: Region,
    place: Place,
    /// Once all its pixels have been asked for, it is unlikely to be wanted again.
    unread_pixels: usize,
}

enum Place {
    Memory(Block),
    File(Spill),
}

impl KeptBlocks {
    pub fn new(limits: BlockLimits) -> Self {
        Self { blocks: VecDeque::new(), most_bytes: MOST_KEPT_BYTES.min(limits.most_bytes) }
    }

    /// A block that covers the region, from the blocks that it lies in. Those that are not kept are computed.
    pub fn assemble(
        &mut self,
        region: Region,
        blocks: &[Region],
        compute: impl Fn(Region) -> Result<Block>,
    ) -> Result<Block> {
        if let [only] = blocks {
            return self.read(*only, region, &compute);
        }
        let mut output = Block::new(region, SampleType::F32)?;
        for &block in blocks {
            output.copy_from(&self.read(block, region, &compute)?);
        }
        Ok(output)
    }

    /// Makes room before another block is computed.
    fn tidy(&mut self) -> Result<()> {
        self.blocks.retain(|kept| kept.unread_pixels > 0 || matches!(kept.place, Place::Memory(_)));
        let mut bytes: usize = self.blocks.iter().map(Kept::bytes).sum();
        let mut index = 0;
        while bytes > self.most_bytes {
            let kept = &mut self.blocks[index];
            bytes -= kept.bytes();
            if kept.unread_pixels == 0 {
                self.blocks.remove(index);
                continue;
            }
            if let Place::Memory(block) = &kept.place {
                let mut spill = Spill::default();
                spill.add(block)?;
                kept.place = Place::File(spill);
            }
            index += 1;
        }
        Ok(())
    }

    /// A block that covers what `wanted` has of the block with this region.
    fn read(&mut self, region: Region, wanted: Region, compute: impl Fn(Region) -> Result<Block>) -> Result<Block> {
        if self.blocks.iter().all(|kept| kept.region != region) {
            self.tidy()?;
            let place = Place::Memory(compute(region)?);
            self.blocks.push_back(Kept { region, place, unread_pixels: region.pixel_count() });
        }
        let kept = self.blocks.iter_mut().find(|kept| kept.region == region).expect("it was added");
        let common = region.intersection(wanted);
        kept.unread_pixels = kept.unread_pixels.saturating_sub(common.pixel_count());
        let spill = match &kept.place {
            Place::Memory(block) => return Ok(block.clone()),
            Place::File(spill) => spill,
        };
        // The file knows the block's rows as those of whole pages.
        let rows = common.along(Axis::Y);
        let top = region.along(Axis::Y).start;
        let covered = common.with(Axis::X, region.along(Axis::X));
        let mut block = Block::new(covered.with(Axis::Y, rows.start - top..rows.end - top), SampleType::F32)?;
        spill.copy_to(&mut block)?;
        Ok(Block::of_plane(covered, block.plane().clone()))
    }
}

impl Kept {
    fn bytes(&self) -> usize {
        match &self.place {
            Place::Memory(block) => block.plane().bytes().len(),
            Place::File(_) => 0,
        }
    }
}
