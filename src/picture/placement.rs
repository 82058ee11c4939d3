//! Where the pixels of a result lie in its input. Missing pixels, calibration and coordinates all follow this.

use super::{Axis, Extent, Orientation, Region};

/// The result is the region `from` of the input, with its axes exchanged and mirrored, and then stretched to `to`.
///
/// A projection stretches an axis to a length of 1, and a selection takes a part of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub from: Region,
    pub to: Extent,
    /// For each axis of the result, the axis of the input that it runs along.
    source_axes: [Axis; 5],
    is_mirrored: [bool; 5],
}

impl Placement {
    pub fn new(from: Region, to: Extent) -> Self {
        Self { from, to, source_axes: Axis::ALL, is_mirrored: [false; 5] }
    }

    pub fn stretched(from: Extent, to: Extent) -> Self {
        Self::new(from.whole(), to)
    }

    pub fn unmoved(extent: Extent) -> Self {
        Self::stretched(extent, extent)
    }

    pub fn cropped(from: Region) -> Self {
        Self::new(from, from.extent())
    }

    /// Every page is laid down by `orientation`.
    pub fn turned(from: Extent, orientation: Orientation) -> Self {
        let mut placement = Self::unmoved(from);
        if orientation.transpose {
            placement = placement.exchanging(Axis::X, Axis::Y);
        }
        placement.is_mirrored[Axis::X as usize] = orientation.mirror_x;
        placement.is_mirrored[Axis::Y as usize] = orientation.mirror_y;
        placement
    }

    /// The same, with two axes of the result in each other's place.
    pub fn exchanging(mut self, first: Axis, second: Axis) -> Self {
        self.source_axes.swap(first as usize, second as usize);
        self.is_mirrored.swap(first as usize, second as usize);
        self.to = self.to.with(first, self.to.along(second)).with(second, self.to.along(first));
        self
    }

    /// The axis of the input that this axis of the result runs along.
    pub fn source_axis(&self, axis: Axis) -> Axis {
        self.source_axes[axis as usize]
    }

    pub fn is_mirrored(&self, axis: Axis) -> bool {
        self.is_mirrored[axis as usize]
    }

    /// Whether the result's rows and columns are still the input's, in whichever order.
    pub fn keeps_page_plane(&self) -> bool {
        [Axis::X, Axis::Y].iter().all(|&axis| matches!(self.source_axis(axis), Axis::X | Axis::Y))
    }

    /// How many result pixels there are to an input pixel, along an axis of the result.
    pub fn scale(&self, axis: Axis) -> f64 {
        self.to.along(axis) as f64 / self.from.extent().along(self.source_axis(axis)) as f64
    }

    /// Where a coordinate along `source_axis(axis)` of the input lands. The first pixel covers 0 to 1.
    pub fn result_coordinate(&self, axis: Axis, in_input: f64) -> f64 {
        let start = self.from.along(self.source_axis(axis)).start as f64;
        let coordinate = (in_input - start) * self.scale(axis);
        if self.is_mirrored(axis) { self.to.along(axis) as f64 - coordinate } else { coordinate }
    }

    /// Where a point of an input page lands. After a cut across the pages, the point keeps its share of the page.
    pub fn result_from_input(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        if !self.keeps_page_plane() {
            let scale = |axis: Axis| self.to.along(axis) as f64 / self.from.extent().along(axis) as f64;
            return [x * scale(Axis::X), y * scale(Axis::Y)];
        }
        [Axis::X, Axis::Y]
            .map(|axis| self.result_coordinate(axis, if self.source_axis(axis) == Axis::X { x } else { y }))
    }

    /// The place along `source_axis(axis)` of the input that is nearest to this place of the result.
    pub fn nearest(&self, axis: Axis, index: usize) -> usize {
        let from = self.from.along(self.source_axis(axis));
        let length = self.to.along(axis);
        let index = if self.is_mirrored(axis) { length - 1 - index } else { index };
        from.start + (2 * index + 1) * from.len() / (2 * length)
    }

    /// The axis and the place of the first input that are nearest to this place after all the placements.
    pub fn nearest_through(placements: &[Self], mut axis: Axis, mut index: usize) -> (Axis, usize) {
        for placement in placements.iter().rev() {
            index = placement.nearest(axis, index);
            axis = placement.source_axis(axis);
        }
        (axis, index)
    }
}
