use rayon::prelude::*;

use super::{Block, PagePosition, Patch, Region, SampleType};

/// A region of an image in f64, as a patch for each of its pages.
#[derive(Clone, Debug)]
pub struct Patches {
    region: Region,
    pages: Vec<Patch>,
}

impl Patches {
    pub fn from_fn(region: Region, patch: impl Fn(PagePosition) -> Patch + Sync) -> Self {
        let indices =
            (0..region.page_count()).into_par_iter().with_min_len(Patch::least_per_thread(region.rect().area()));
        Self { region, pages: indices.map(|index| patch(region.page(index))).collect() }
    }

    pub fn zeros(region: Region) -> Self {
        Self::from_fn(region, |_| Patch::new(region.rect(), vec![0.0; region.rect().area()]))
    }

    pub fn of_block(block: &Block, region: Region) -> Self {
        let rect = region.rect();
        Self::from_fn(region, |page| block.plane().patch(block.locate(page, rect)).moved_to(rect.x, rect.y))
    }

    pub fn region(&self) -> Region {
        self.region
    }

    pub fn page(&self, page: PagePosition) -> &Patch {
        &self.pages[self.region.index_of(page)]
    }

    pub fn iter(&self) -> impl Iterator<Item = (PagePosition, &Patch)> {
        self.region.pages().zip(&self.pages)
    }

    /// Takes the values of a part from samples in the order of memory.
    pub fn paste(&mut self, part: Region, sample_type: SampleType, bytes: &[u8]) {
        for (page, bytes) in part.pages().zip(bytes.chunks_exact(part.rect().area() * sample_type.bytes())) {
            self.pages[self.region.index_of(page)].paste(&Patch::from_bytes(part.rect(), sample_type, bytes));
        }
    }

    pub fn rounded_to(self, sample_type: SampleType) -> Self {
        let pages = self.pages.into_par_iter().with_min_len(Patch::least_per_thread(self.region.rect().area()));
        Self { region: self.region, pages: pages.map(|patch| patch.rounded_to(sample_type)).collect() }
    }

    /// Rounds the values into their place, and returns how many were clipped.
    pub fn write_to(self, block: &mut Block) -> u64 {
        let mut clipped = 0;
        for (page, patch) in self.region.pages().zip(self.pages) {
            let place = block.locate(page, patch.rect());
            clipped += block.plane_mut().write_patch(&patch.moved_to(place.x, place.y));
        }
        clipped
    }

    /// Of the values that are not missing.
    pub fn largest_magnitude(&self) -> f64 {
        let values = self.pages.iter().flat_map(Patch::values).filter(|value| value.is_finite());
        values.fold(0.0, |largest, value| value.abs().max(largest))
    }
}
