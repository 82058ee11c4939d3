//! How steep the detail is around each place, and whether its slopes all point one way, as those of a line do.

use super::grid::Grid;

/// The mean products of the slopes around each value.
pub struct Slopes {
    across: Grid,
    down: Grid,
    mixed: Grid,
}

impl Slopes {
    /// They are smaller than the detail by `margin` on each side.
    pub fn new(detail: &Grid, sigma: f32, margin: usize) -> Self {
        let around = |products: Grid| products.blurred(sigma, margin - 1);
        Self {
            across: around(detail.of_slopes(|across, _| across * across)),
            down: around(detail.of_slopes(|_, down| down * down)),
            mixed: around(detail.of_slopes(|across, down| across * down)),
        }
    }

    pub fn steepness(&self, index: usize) -> f32 {
        self.across.values[index] + self.down.values[index]
    }

    /// From 0 for a line to 1 for a star.
    pub fn roundness(&self, index: usize) -> f32 {
        let total = self.steepness(index).max(f32::MIN_POSITIVE);
        let [across, down, mixed] = [&self.across, &self.down, &self.mixed].map(|grid| grid.values[index] / total);
        4.0 * (across * down - mixed * mixed)
    }
}
