//! The detail of a whole level, in which every object that stands out has about the same strength, and noise has little.
//!
//! So no bright star, satellite or cosmic ray outweighs the rest, and neither does an empty sky.

use super::frame::Frame;
use super::grid::{Grid, Window};
use super::slopes::Slopes;
use crate::picture::quantile;

/// A value's strength is the mean square of the detail within about this distance.
const STRENGTH_SIGMA: f32 = 3.0;
const STRENGTH_MARGIN: usize = 8;
/// What is so many times as strong as the median counts a quarter.
const FAINT: f32 = 2.0;
/// On a scale from 0 for a line to 1 for a star, what is less round than this counts less.
const FULL_ROUNDNESS: f32 = 0.25;
/// Noise stays below this.
pub const OUTSTANDING: f32 = 0.5;

pub fn overview(frame: &Frame, level: usize) -> Grid {
    let whole = Window { corner: [0, 0], size: frame.size_of(level) };
    let detail = frame.detail(level, whole.grown(STRENGTH_MARGIN + 1));
    // The curvature of vignetting lifts all the detail alike.
    let lift = quantile_of_known(&detail.values, 0.5);
    let squares = detail.mapped(|value| if value.is_finite() { (value - lift).powi(2) } else { 0.0 });
    let mut grid = squares.blurred(STRENGTH_SIGMA, STRENGTH_MARGIN + 1);
    // The second is for an image with no noise.
    let faint = (FAINT * quantile_of_known(&grid.values, 0.5)).max(1e-6 * quantile_of_known(&grid.values, 0.999));
    for (y, row) in grid.values.chunks_exact_mut(whole.size.width).enumerate() {
        for (strength, value) in row.iter_mut().zip(&detail.row(y + STRENGTH_MARGIN + 1)[STRENGTH_MARGIN + 1..]) {
            let total = (*strength + faint).max(f32::MIN_POSITIVE);
            let share = *strength / total;
            *strength = (value - lift) / total.sqrt() * share * share.sqrt();
        }
    }
    fade_lines(&mut grid, &detail);
    grid
}

/// A straight line, such as a satellite's trail or a bad column, matches any other line. Its slopes all point one way.
fn fade_lines(overview: &mut Grid, detail: &Grid) {
    let slopes = Slopes::new(detail, STRENGTH_SIGMA, STRENGTH_MARGIN + 1);
    for (index, value) in overview.values.iter_mut().enumerate() {
        *value *= (slopes.roundness(index) / FULL_ROUNDNESS).clamp(0.0, 1.0);
    }
}

/// From a sample. It is 0 if no value is known.
fn quantile_of_known(values: &[f32], share: f64) -> f32 {
    let known: Vec<f32> = values.iter().copied().step_by(7).filter(|value| value.is_finite()).collect();
    if known.is_empty() { 0.0 } else { quantile(known, share) }
}
