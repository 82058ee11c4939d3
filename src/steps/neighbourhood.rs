//! The pixels around one, in its own page and in those near it.

use super::page_axes::Lengths;
use crate::error::{Error, Result};
use crate::picture::{Axis, Extent, PagePosition, Region};

/// As many as a radius of 50 has along both the slices and the frames.
const MOST_PAGES: usize = 101 * 101;

#[derive(Clone)]
pub struct Neighbourhood {
    extent: Extent,
    /// In the plane.
    pub radius: usize,
    pub slices: usize,
    pub frames: usize,
}

/// How many slices and frames from the middle page another is.
#[derive(Clone, Copy)]
pub struct PageOffset {
    pub slices: isize,
    pub frames: isize,
}

impl Neighbourhood {
    pub fn new(extent: Extent, lengths: &Lengths) -> Result<Self> {
        let along = |wanted: Axis| {
            let found = lengths.along_pages.iter().find(|(axis, _)| *axis == wanted);
            found.map_or(0, |(_, radius)| *radius as usize)
        };
        let around = Self { extent, radius: lengths.in_plane as usize, slices: along(Axis::Z), frames: along(Axis::T) };
        if around.page_count() > MOST_PAGES {
            let count = around.page_count();
            return Err(Error::Usage(format!(
                "A window over {count} pages passes the limit of {MOST_PAGES}; lower z or t."
            )));
        }
        Ok(around)
    }

    pub fn page_count(&self) -> usize {
        (2 * self.slices + 1) * (2 * self.frames + 1)
    }

    pub fn pixel_count(&self) -> usize {
        self.page_count() * (2 * self.radius + 1).pow(2)
    }

    pub fn page_offsets(&self) -> Vec<PageOffset> {
        let within = |radius: usize| -(radius as isize)..=radius as isize;
        let mut offsets = Vec::new();
        for frames in within(self.frames) {
            offsets.extend(within(self.slices).map(|slices| PageOffset { slices, frames }));
        }
        offsets
    }

    /// The page at each of the `page_offsets` from this one. Past its ends, an axis repeats them.
    pub fn pages_around(&self, page: PagePosition) -> Vec<PagePosition> {
        let moved = |axis: Axis, by: isize| page.along(axis).saturating_add_signed(by).min(self.extent.along(axis) - 1);
        let offsets = self.page_offsets().into_iter();
        offsets
            .map(|offset| PagePosition { t: moved(Axis::T, offset.frames), z: moved(Axis::Z, offset.slices), ..page })
            .collect()
    }

    pub fn needs(&self, output: Region) -> Region {
        let in_plane = output.with_rect(output.rect().grown(self.radius, self.extent.page_size()));
        in_plane.grown(Axis::Z, self.slices, self.extent).grown(Axis::T, self.frames, self.extent)
    }
}
