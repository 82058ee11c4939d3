//! Where the pixels of a result lie in its input. Missing pixels and calibration both follow this.

use rayon::prelude::*;

use super::{Plane, Rect, Size, with_sample};
use crate::error::Result;

/// One of the eight ways to lay an image down: first transposed or not, then mirrored.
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
        let placement = Placement::turned(plane.size(), self);
        let [columns, rows] = Placement::nearest_offsets(&[placement], plane.size());
        let mut turned = Plane::new(placement.to, plane.sample_type())?;
        with_sample!(plane.sample_type(), T => {
            let samples = plane.samples::<T>();
            turned.par_rows_mut::<T>().for_each(|(y, row)| {
                row.iter_mut().zip(&columns).for_each(|(sample, column)| *sample = samples[rows[y] + column]);
            });
        });
        Ok(turned)
    }
}

/// The result is `from`, laid down by `orientation` and stretched to `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub from: Rect,
    pub orientation: Orientation,
    pub to: Size,
}

impl Placement {
    pub fn stretched(from: Size, to: Size) -> Self {
        Self { from: from.whole(), orientation: Orientation::default(), to }
    }

    pub fn unmoved(size: Size) -> Self {
        Self::stretched(size, size)
    }

    pub fn cropped(from: Rect) -> Self {
        Self { from, orientation: Orientation::default(), to: from.size() }
    }

    pub fn turned(from: Size, orientation: Orientation) -> Self {
        Self { from: from.whole(), orientation, to: orientation.turn(from) }
    }

    /// How many result pixels there are to an input pixel, along the result's x and y.
    pub fn scale(self) -> [f64; 2] {
        let from = self.orientation.turn(self.from.size());
        [self.to.width as f64 / from.width as f64, self.to.height as f64 / from.height as f64]
    }

    /// Where a point of the input lands. The first pixel covers 0 to 1 on both axes.
    pub fn result_from_input(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let (x, y) = (x - self.from.x as f64, y - self.from.y as f64);
        let (x, y) = if self.orientation.transpose { (y, x) } else { (x, y) };
        let (x, y) = (x * self.scale()[0], y * self.scale()[1]);
        [
            if self.orientation.mirror_x { self.to.width as f64 - x } else { x },
            if self.orientation.mirror_y { self.to.height as f64 - y } else { y },
        ]
    }

    /// After all the placements, result pixel (x, y) is nearest to input sample `columns[x] + rows[y]`.
    pub fn nearest_offsets(placements: &[Self], input: Size) -> [Vec<usize>; 2] {
        let start = [(0..input.width).collect(), (0..input.height).map(|y| y * input.width).collect()];
        placements.iter().fold(start, |[columns, rows]: [Vec<usize>; 2], placement| {
            let Self { from, orientation, to } = *placement;
            let (columns, rows) = (&columns[from.columns()], &rows[from.rows()]);
            let (columns, rows) = if orientation.transpose { (rows, columns) } else { (columns, rows) };
            let stretch = |offsets: &[usize], length: usize, mirror: bool| {
                let index = |out: usize| if mirror { length - 1 - out } else { out };
                (0..length).map(|out| offsets[(2 * index(out) + 1) * offsets.len() / (2 * length)]).collect()
            };
            [stretch(columns, to.width, orientation.mirror_x), stretch(rows, to.height, orientation.mirror_y)]
        })
    }
}
