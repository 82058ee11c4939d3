//! The five axes of an image, and boxes in them.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Rect, Size};

/// In memory, X varies fastest and T slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Axis {
    T,
    C,
    Z,
    Y,
    X,
}

impl Axis {
    pub const ALL: [Self; 5] = [Self::T, Self::C, Self::Z, Self::Y, Self::X];
    /// The axes along which pages follow one another.
    pub const OF_PAGES: [Self; 3] = [Self::T, Self::C, Self::Z];

    pub fn letter(self) -> char {
        ['T', 'C', 'Z', 'Y', 'X'][self as usize]
    }

    /// What one place along it is called.
    pub fn noun(self) -> &'static str {
        ["frame", "channel", "slice", "row", "column"][self as usize]
    }
}

/// An image's length along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent([usize; 5]);

impl Extent {
    pub const ONE: Self = Self([1; 5]);

    pub fn from_fn(length: impl FnMut(Axis) -> usize) -> Self {
        Self(Axis::ALL.map(length))
    }

    pub fn of_page(size: Size) -> Self {
        Self([1, 1, 1, size.height, size.width])
    }

    pub fn along(self, axis: Axis) -> usize {
        self.0[axis as usize]
    }

    pub fn with(mut self, axis: Axis, length: usize) -> Self {
        self.0[axis as usize] = length;
        self
    }

    pub fn with_page_size(self, size: Size) -> Self {
        self.with(Axis::X, size.width).with(Axis::Y, size.height)
    }

    pub fn page_size(self) -> Size {
        Size::new(self.along(Axis::X), self.along(Axis::Y))
    }

    pub fn page_count(self) -> usize {
        Axis::OF_PAGES.iter().fold(1, |count, &axis| count.saturating_mul(self.along(axis)))
    }

    pub fn pixel_count(self) -> usize {
        self.page_count().saturating_mul(self.page_size().area())
    }

    /// How many samples apart neighbours along an axis are, in memory that holds just this extent.
    pub fn stride(self, axis: Axis) -> usize {
        self.0[axis as usize + 1..].iter().product()
    }

    /// How many parts `Region::parts` cuts the whole into.
    pub fn count_parts(self, part: Self) -> usize {
        Axis::ALL.iter().map(|&axis| self.along(axis).div_ceil(part.along(axis))).product()
    }

    /// The place among those parts of the one in which a region starts.
    pub fn number_of_part(self, region: Region, part: Self) -> usize {
        Axis::ALL.iter().fold(0, |number, &axis| {
            number * self.along(axis).div_ceil(part.along(axis)) + region.along(axis).start / part.along(axis)
        })
    }

    pub fn whole(self) -> Region {
        Region { start: [0; 5], extent: self }
    }
}

impl From<Size> for Extent {
    fn from(size: Size) -> Self {
        Self::of_page(size)
    }
}

/// As in "512 x 512 with 3 slices and 2 channels".
impl fmt::Display for Extent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.page_size())?;
        let mut joint = "with";
        for axis in [Axis::Z, Axis::C, Axis::T] {
            if self.along(axis) > 1 {
                write!(formatter, " {joint} {} {}s", self.along(axis), axis.noun())?;
                joint = "and";
            }
        }
        Ok(())
    }
}

/// Which page of an image: its frame, channel and slice, each counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PagePosition {
    pub t: usize,
    pub c: usize,
    pub z: usize,
}

impl PagePosition {
    /// A page starts at 0 along X and Y.
    pub fn along(self, axis: Axis) -> usize {
        [self.t, self.c, self.z, 0, 0][axis as usize]
    }

    pub fn with(self, axis: Axis, index: usize) -> Self {
        match axis {
            Axis::T => Self { t: index, ..self },
            Axis::C => Self { c: index, ..self },
            Axis::Z => Self { z: index, ..self },
            Axis::Y | Axis::X => self,
        }
    }
}

/// A box in an image: a range along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    start: [usize; 5],
    extent: Extent,
}

impl Region {
    pub fn from_fn(range: impl FnMut(Axis) -> Range<usize>) -> Self {
        let ranges = Axis::ALL.map(range);
        Self { start: ranges.each_ref().map(|range| range.start), extent: Extent(ranges.map(|range| range.len())) }
    }

    pub fn in_page(page: PagePosition, rect: Rect) -> Self {
        Self { start: [page.t, page.c, page.z, rect.y, rect.x], extent: Extent::of_page(rect.size()) }
    }

    pub fn extent(self) -> Extent {
        self.extent
    }

    pub fn along(self, axis: Axis) -> Range<usize> {
        let start = self.start[axis as usize];
        start..start + self.extent.along(axis)
    }

    pub fn with(mut self, axis: Axis, range: Range<usize>) -> Self {
        self.start[axis as usize] = range.start;
        self.extent = self.extent.with(axis, range.len());
        self
    }

    /// What it covers of each of its pages.
    pub fn rect(self) -> Rect {
        Rect::new(self.along(Axis::X), self.along(Axis::Y))
    }

    pub fn with_rect(self, rect: Rect) -> Self {
        self.with(Axis::X, rect.columns()).with(Axis::Y, rect.rows())
    }

    pub fn page_count(self) -> usize {
        self.extent.page_count()
    }

    pub fn pixel_count(self) -> usize {
        self.extent.pixel_count()
    }

    /// Its pages, in the order in which memory holds them.
    pub fn pages(self) -> impl ExactSizeIterator<Item = PagePosition> + DoubleEndedIterator + Clone {
        (0..self.page_count()).map(move |index| self.page(index))
    }

    /// The page at this place among its `pages`.
    pub fn page(self, index: usize) -> PagePosition {
        let [_, channels, slices, ..] = self.extent.0;
        let [t, c, z, ..] = self.start;
        PagePosition { t: t + index / (channels * slices), c: c + index / slices % channels, z: z + index % slices }
    }

    /// The place of one of its pages among them.
    pub fn index_of(self, page: PagePosition) -> usize {
        let [_, channels, slices, ..] = self.extent.0;
        let [t, c, z, ..] = self.start;
        ((page.t - t) * channels + page.c - c) * slices + page.z - z
    }

    pub fn has_page(self, page: PagePosition) -> bool {
        Axis::OF_PAGES.iter().all(|&axis| self.along(axis).contains(&page.along(axis)))
    }

    /// The axis along which it has the most pages.
    pub fn longest_page_axis(self) -> Axis {
        Axis::OF_PAGES.into_iter().max_by_key(|&axis| self.extent.along(axis)).expect("there are three")
    }

    /// Its parts in which the pages differ only along this axis.
    pub fn lines_along(self, axis: Axis) -> Vec<Self> {
        self.parts(Extent::of_page(self.rect().size()).with(axis, self.extent.along(axis)))
    }

    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    /// The least region that holds both.
    pub fn union(self, other: Self) -> Self {
        Self::from_fn(|axis| {
            let own = self.along(axis);
            let others = other.along(axis);
            own.start.min(others.start)..own.end.max(others.end)
        })
    }

    /// What both hold. It has no pixels if they do not meet.
    pub fn intersection(self, other: Self) -> Self {
        Self::from_fn(|axis| {
            let own = self.along(axis);
            let others = other.along(axis);
            own.start.max(others.start)..own.end.min(others.end)
        })
    }

    /// Longer by `margin` at both ends of an axis, as far as an image of this extent reaches.
    pub fn grown(self, axis: Axis, margin: usize, bounds: Extent) -> Self {
        let range = self.along(axis);
        self.with(axis, range.start.saturating_sub(margin)..(range.end + margin).min(bounds.along(axis)))
    }

    /// A part of at most this extent. `place` puts it between the start, 0, and the end, 1, of each axis.
    pub fn part(self, extent: Extent, mut place: impl FnMut(Axis) -> f64) -> Self {
        Self::from_fn(|axis| {
            let range = self.along(axis);
            let length = extent.along(axis).min(range.len());
            let room = range.len() - length;
            let start = range.start + room.min(((room + 1) as f64 * place(axis)) as usize);
            start..start + length
        })
    }

    /// Its parts of this extent, in the order of memory. Those at the far ends may be smaller.
    pub fn parts(self, extent: Extent) -> Vec<Self> {
        let mut parts = vec![self];
        for axis in Axis::ALL {
            let range = self.along(axis);
            let length = extent.along(axis);
            let mut finer = Vec::new();
            for part in parts {
                for start in range.clone().step_by(length) {
                    finer.push(part.with(axis, start..range.end.min(start + length)));
                }
            }
            parts = finer;
        }
        parts
    }
}

/// That part of the first page.
impl From<Rect> for Region {
    fn from(rect: Rect) -> Self {
        Self::in_page(PagePosition::default(), rect)
    }
}
