//! Readings from a plane: at a point, and over a rectangle.

use rayon::prelude::*;

use super::{Plane, Rect, Summary, with_sample};

impl Plane {
    /// The pixel that holds a point, which runs from 0 to 1 each way.
    pub fn pixel_at(&self, point: [f64; 2]) -> Option<[usize; 2]> {
        let lengths = [self.size().width, self.size().height];
        point
            .iter()
            .all(|part| (0.0..1.0).contains(part))
            .then(|| [0, 1].map(|axis| (point[axis] * lengths[axis] as f64) as usize))
    }

    /// With the sample's standard deviation. Missing pixels count for neither.
    pub fn measure(&self, rect: Rect) -> (Summary, f64) {
        with_sample!(self.sample_type(), T => {
            let rows = || rect.rows().into_par_iter().map(|y| &self.samples::<T>()[y * self.size().width..][rect.columns()]);
            let summary = rows().map(Summary::of).reduce(|| Summary::EMPTY, Summary::merged);
            let mean = summary.mean();
            let squares = |row: &[T]| {
                row.iter().map(|&sample| f64::from(sample) - mean).filter(|offset| offset.is_finite()).map(|offset| offset * offset).sum::<f64>()
            };
            (summary, (rows().map(squares).sum::<f64>() / (summary.present.max(2) - 1) as f64).sqrt())
        })
    }
}
