use rayon::prelude::*;

use super::{Axis, Placement, Plane, Size, with_sample};
use crate::error::Result;

/// One of the eight ways to lay a page down: first transposed or not, then mirrored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Orientation {
    pub transpose: bool,
    pub mirror_x: bool,
    pub mirror_y: bool,
}

impl Orientation {
    /// What sets an image upright, given the orientation code of TIFF and EXIF.
    pub fn from_exif(code: u16) -> Self {
        Self {
            transpose: matches!(code, 5..=8),
            mirror_x: matches!(code, 2 | 3 | 6 | 7),
            mirror_y: matches!(code, 3 | 4 | 7 | 8),
        }
    }

    pub fn turn(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }

    pub fn apply(self, plane: Plane) -> Result<Plane> {
        if self == Self::default() {
            return Ok(plane);
        }
        let placement = Placement::turned(plane.size().into(), self);
        let offsets_along = |axis: Axis| -> Vec<usize> {
            let stride = if placement.source_axis(axis) == Axis::X { 1 } else { plane.size().width };
            (0..placement.to.along(axis)).map(|index| stride * placement.nearest(axis, index)).collect()
        };
        let columns = offsets_along(Axis::X);
        let rows = offsets_along(Axis::Y);
        let mut turned = Plane::new(placement.to.page_size(), plane.sample_type())?;
        with_sample!(plane.sample_type(), T => {
            let samples = plane.samples::<T>();
            turned.par_rows_mut::<T>().for_each(|(y, row)| {
                for (sample, column) in row.iter_mut().zip(&columns) {
                    *sample = samples[rows[y] + column];
                }
            });
        });
        Ok(turned)
    }
}
