use std::ops::Range;

use crate::opencl::Argument;
use crate::picture::{Axis, PagePosition, Rect, Region, SampleType};

/// Where a region of an image lies in one of a plan's buffers. Offsets and strides count samples.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub buffer: usize,
    pub sample_type: SampleType,
    pub region: Region,
    /// Of the region's first pixel.
    pub offset: usize,
    /// For each axis, from one place along it to the next.
    pub strides: [isize; 5],
}

impl View {
    /// A buffer that holds just this region, with its rows `pitch` samples apart.
    pub fn filling(buffer: usize, sample_type: SampleType, region: Region, pitch: usize) -> Self {
        let padded = region.extent().with(Axis::X, pitch);
        Self { buffer, sample_type, region, offset: 0, strides: Axis::ALL.map(|axis| padded.stride(axis) as isize) }
    }

    pub fn rect(&self) -> Rect {
        self.region.rect()
    }

    pub fn stride(&self, axis: Axis) -> isize {
        self.strides[axis as usize]
    }

    pub fn pitch(&self) -> usize {
        self.stride(Axis::Y).unsigned_abs()
    }

    /// The same buffer, seen from a part of the region.
    pub fn cut_to(&self, part: Region) -> Self {
        let moved = |axis: Axis| (part.along(axis).start - self.region.along(axis).start) as isize * self.stride(axis);
        Self { region: part, offset: self.offset.strict_add_signed(Axis::ALL.map(moved).iter().sum()), ..*self }
    }

    /// Its first page along an axis, standing for each of these places.
    pub(super) fn repeated(&self, axis: Axis, places: Range<usize>) -> Self {
        let mut repeated = Self { region: self.region.with(axis, places), ..*self };
        repeated.strides[axis as usize] = 0;
        repeated
    }

    /// Of the first pixel that it has of this page.
    pub fn offset_of(&self, page: PagePosition) -> usize {
        self.cut_to(Region::in_page(page, self.rect())).offset
    }

    /// The buffer, and what `kernels/tile.h` calls its layout.
    pub(super) fn arguments(&self) -> [Argument; 2] {
        let layout = [self.offset, self.pitch(), self.rect().width, self.rect().height];
        [Argument::Buffer(self.buffer), Argument::int4(layout)]
    }
}
