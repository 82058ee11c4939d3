//! Sources whose pixels exist already.

use std::sync::Arc;

use super::{Access, Footprint, Source};
use crate::control::Control;
use crate::error::Result;
use crate::formats::Picture;
use crate::picture::{Block, Extent, Info, Plane, Region};

/// One of the images of a file, or of a stack of files.
pub struct FileImage {
    pub picture: Arc<Picture>,
    pub index: usize,
}

impl Source for FileImage {
    fn info(&self) -> &Info {
        &self.picture.images()[self.index]
    }

    fn access(&self) -> Access {
        if self.picture.reads_rows(self.index) { Access::Direct } else { Access::WholePages }
    }

    fn read(&self, region: Region, control: &Control) -> Result<Block> {
        control.check()?;
        self.picture.read(self.index, region)
    }

    fn chunk(&self) -> Extent {
        self.picture.chunk(self.index)
    }

    fn footprint(&self, region: Region, _: &Control) -> Result<Footprint> {
        Ok(Footprint::of_chunks(self.info(), self.chunk(), region))
    }
}

/// An image that is in memory whole.
#[derive(Clone)]
pub struct MemoryImage {
    info: Info,
    block: Block,
}

impl MemoryImage {
    /// `pages` holds the image's pages one below the other, with Z varying fastest and T slowest.
    pub fn new(info: Info, pages: Arc<Plane>) -> Self {
        assert_eq!(info.sample_type, pages.sample_type());
        Self { block: Block::of_plane(info.extent.whole(), pages), info }
    }

    pub fn block(&self) -> &Block {
        &self.block
    }
}

impl Source for MemoryImage {
    fn info(&self) -> &Info {
        &self.info
    }

    fn access(&self) -> Access {
        Access::Direct
    }

    fn read(&self, _: Region, _: &Control) -> Result<Block> {
        Ok(self.block.clone())
    }
}
