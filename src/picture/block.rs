use std::sync::Arc;

use rayon::prelude::*;

use super::{Axis, PagePosition, Plane, Rect, Region, SampleType, Size, Summary};
use crate::error::Result;

/// Waking another thread costs more than copying fewer bytes than this.
const LEAST_BYTES_PER_THREAD: usize = 256 << 10;

/// The pixels of a region of an image. Clones share them.
#[derive(Clone)]
pub struct Block {
    region: Region,
    /// The region's pages, one below the other.
    plane: Arc<Plane>,
}

impl Block {
    /// The pixels are arbitrary until written.
    pub fn new(region: Region, sample_type: SampleType) -> Result<Self> {
        let rect = region.rect();
        let size = Size::new(rect.width, rect.height.saturating_mul(region.page_count()));
        Ok(Self { region, plane: Arc::new(Plane::of_any_size(size, sample_type)?) })
    }

    /// `plane` holds the region's pages, one below the other.
    pub fn of_plane(region: Region, plane: Arc<Plane>) -> Self {
        assert_eq!(plane.size(), Size::new(region.rect().width, region.rect().height * region.page_count()));
        Self { region, plane }
    }

    pub fn of_page(page: PagePosition, plane: Arc<Plane>) -> Self {
        Self::of_plane(Region::in_page(page, plane.size().whole()), plane)
    }

    pub fn region(&self) -> Region {
        self.region
    }

    pub fn sample_type(&self) -> SampleType {
        self.plane.sample_type()
    }

    pub fn plane(&self) -> &Arc<Plane> {
        &self.plane
    }

    /// For a block that has not been cloned.
    pub fn plane_mut(&mut self) -> &mut Plane {
        Arc::get_mut(&mut self.plane).expect("a block is written before it is shared")
    }

    /// Where a rectangle of one of its pages lies in its plane.
    pub fn locate(&self, page: PagePosition, rect: Rect) -> Rect {
        let own = self.region.rect();
        Rect { x: rect.x - own.x, y: self.region.index_of(page) * own.height + rect.y - own.y, ..rect }
    }

    pub fn row_bytes(&self) -> usize {
        self.region.rect().width * self.sample_type().bytes()
    }

    pub fn page_bytes(&self) -> usize {
        self.row_bytes() * self.region.rect().height
    }

    /// What it holds of one of its pages, row after row.
    pub fn bytes_of(&self, page: PagePosition) -> &[u8] {
        &self.plane.bytes()[self.region.index_of(page) * self.page_bytes()..][..self.page_bytes()]
    }

    /// Each page with its bytes, to be written on all cores.
    pub fn par_pages_mut(&mut self) -> impl IndexedParallelIterator<Item = (PagePosition, &mut [u8])> {
        let region = self.region;
        let page_bytes = self.page_bytes();
        let pages = self.plane_mut().bytes_mut().par_chunks_exact_mut(page_bytes);
        pages.enumerate().map(move |(index, bytes)| (region.page(index), bytes))
    }

    pub fn summary_of(&self, region: Region) -> Summary {
        if region == self.region {
            return self.plane.summary();
        }
        let of_page = |index: usize| self.plane.summary_of(self.locate(region.page(index), region.rect()));
        let parts: Vec<Summary> = (0..region.page_count()).into_par_iter().map(of_page).collect();
        parts.into_iter().fold(Summary::EMPTY, Summary::merged)
    }

    /// A block of just this part, which is a copy unless that is all of it.
    pub fn cut_to(&self, region: Region) -> Result<Self> {
        if region == self.region {
            return Ok(self.clone());
        }
        let mut part = Self::new(region, self.sample_type())?;
        part.copy_from(self);
        Ok(part)
    }

    /// Takes over the pixels that both blocks cover.
    pub fn copy_from(&mut self, other: &Self) {
        assert_eq!(self.sample_type(), other.sample_type());
        let common = self.region.intersection(other.region);
        if common.pixel_count() == 0 {
            return;
        }
        let sample_bytes = self.sample_type().bytes();
        let row_bytes = self.row_bytes();
        let length = common.extent().along(Axis::X) * sample_bytes;
        for page in common.pages() {
            let from = other.locate(page, common.rect());
            let to = self.locate(page, common.rect());
            let sources = other.plane.bytes()[from.y * other.row_bytes()..].par_chunks_exact(other.row_bytes());
            let targets = self.plane_mut().bytes_mut()[to.y * row_bytes..].par_chunks_exact_mut(row_bytes);
            let rows = targets.zip(sources).take(to.height).with_min_len(LEAST_BYTES_PER_THREAD.div_ceil(length));
            rows.for_each(|(target, source)| {
                target[to.x * sample_bytes..][..length].copy_from_slice(&source[from.x * sample_bytes..][..length]);
            });
        }
    }
}
