//! Readings from a plane: at a point, and over a rectangle.

use rayon::prelude::*;

use super::{Plane, Rect, Summary};

impl Plane {
    /// The pixel that holds a point, which runs from 0 to 1 each way.
    pub fn pixel_at(&self, [x, y]: [f64; 2]) -> Option<[usize; 2]> {
        let is_inside = (0.0..1.0).contains(&x) && (0.0..1.0).contains(&y);
        is_inside.then(|| [(x * self.size().width as f64) as usize, (y * self.size().height as f64) as usize])
    }

    /// With the sample's standard deviation. Missing pixels count for neither.
    pub fn measure(&self, rect: Rect) -> (Summary, f64) {
        let summary = self.summary_of(rect);
        let mean = summary.mean();
        let squares_in_row = |y: usize| -> f64 {
            let offsets = rect.columns().map(|x| self.value(x, y) - mean);
            offsets.filter(|offset| offset.is_finite()).map(|offset| offset * offset).sum()
        };
        let squares: f64 = rect.rows().into_par_iter().map(squares_in_row).sum();
        (summary, (squares / (summary.present.max(2) - 1) as f64).sqrt())
    }
}
