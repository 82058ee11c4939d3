//! A kernel's destination between two guard bands, all of it marked beforehand so that every write shows.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::Result;
use crate::picture::{Plane, Sample, SampleType, Size, with_sample};

/// The destination and its guard bands are laid out in rows of a page each.
pub const PAGE_BYTES: usize = 4096;
const MOST_GUARD_PAGES: usize = 1024;

/// Four bytes that repeat over the whole buffer.
pub type Mark = [u8; 4];
/// A NaN that no arithmetic gives.
pub const FLOAT_MARK: Mark = 0x7fc5_a5a5u32.to_ne_bytes();
/// Any integer may be a result, so a kernel that writes integers runs once over each of these.
pub const INTEGER_MARKS: [Mark; 2] = [[0xa5; 4], [0x5a; 4]];

pub struct Guarded {
    pub pages: Plane,
    /// Where the destination lies, in bytes.
    pub inside: Range<usize>,
    pub size: Size,
    pub sample_type: SampleType,
    mark: Mark,
}

/// Pixels with something in common.
pub struct Finding {
    pub count: usize,
    pub first: usize,
}

/// Four times the destination holds all that a kernel writes for want of `@scale 2`.
fn guard_bytes(bytes: usize, memory_limit: usize) -> usize {
    PAGE_BYTES * (4 * bytes / PAGE_BYTES + 16).min(MOST_GUARD_PAGES).min(memory_limit / (16 * PAGE_BYTES)).max(1)
}

impl Guarded {
    pub fn bytes_for(destination_bytes: usize, memory_limit: usize) -> usize {
        destination_bytes.next_multiple_of(PAGE_BYTES) + 2 * guard_bytes(destination_bytes, memory_limit)
    }

    pub fn new(size: Size, sample_type: SampleType, mark: Mark, memory_limit: usize) -> Result<Self> {
        let bytes = size.area() * sample_type.bytes();
        let page_count = Self::bytes_for(bytes, memory_limit) / PAGE_BYTES;
        let mut pages = Plane::new(Size::new(PAGE_BYTES, page_count), SampleType::U8)?;
        pages.par_rows_mut::<u8>().for_each(|(_, page)| page.as_chunks_mut().0.fill(mark));
        let start = guard_bytes(bytes, memory_limit);
        Ok(Self { pages, inside: start..start + bytes, size, sample_type, mark })
    }

    pub fn destination(&self) -> &[u8] {
        &self.pages.bytes()[self.inside.clone()]
    }

    pub fn destination_mut(&mut self) -> &mut [u8] {
        &mut self.pages.bytes_mut()[self.inside.clone()]
    }

    pub fn fill(&mut self, value: f64) {
        with_sample!(self.sample_type, T => bytemuck::cast_slice_mut(self.destination_mut()).fill(T::nearest(value)));
    }

    pub fn to_plane(&self) -> Result<Plane> {
        let mut plane = Plane::new(self.size, self.sample_type)?;
        let pages =
            plane.bytes_mut().par_chunks_mut(64 * PAGE_BYTES).zip(self.destination().par_chunks(64 * PAGE_BYTES));
        pages.for_each(|(to, from)| to.copy_from_slice(from));
        Ok(plane)
    }

    /// How many values were written in the guard bands.
    pub fn strays(&self) -> usize {
        let bytes = self.pages.bytes();
        let bands = [&bytes[..self.inside.start], &bytes[self.inside.end..]];
        bands.iter().map(|band| band.len() / self.sample_type.bytes() - self.count_marks(band)).sum()
    }

    fn count_marks(&self, bytes: &[u8]) -> usize {
        fn count<const LENGTH: usize>(bytes: &[u8], mark: Mark) -> usize {
            let mark = mark.first_chunk::<LENGTH>().expect("no sample is longer");
            let in_part = |part: &[u8]| part.as_chunks::<LENGTH>().0.iter().filter(|sample| *sample == mark).count();
            bytes.par_chunks(64 * PAGE_BYTES).map(in_part).sum()
        }
        match self.sample_type {
            SampleType::U8 => count::<1>(bytes, self.mark),
            SampleType::U16 | SampleType::I16 => count::<2>(bytes, self.mark),
            SampleType::F32 => count::<4>(bytes, self.mark),
        }
    }

    /// The pixels that still have their mark, both here and in the other run if there was one.
    pub fn unwritten(&self, other: Option<&Self>) -> Option<Finding> {
        let other = other.unwrap_or(self);
        if self.count_marks(self.destination()) == 0 || other.count_marks(other.destination()) == 0 {
            return None;
        }
        self.find(other, |own, others| self.mark.starts_with(own) && other.mark.starts_with(others))
    }

    pub fn differences(&self, other: &Self) -> Option<Finding> {
        self.find(other, |own, others| own != others)
    }

    /// Among the pixels of two runs that differ somewhere, or of one run that is given twice.
    fn find(&self, other: &Self, test: impl Fn(&[u8], &[u8]) -> bool + Sync) -> Option<Finding> {
        if self.mark != other.mark && self.destination() == other.destination() {
            return None;
        }
        let length = self.sample_type.bytes();
        let pairs = || self.destination().par_chunks_exact(length).zip(other.destination().par_chunks_exact(length));
        let first = pairs().position_first(|(own, others)| test(own, others))?;
        Some(Finding { count: pairs().filter(|(own, others)| test(own, others)).count(), first })
    }
}
