//! A part of a frame as floats, at some coarseness, which knows where it lies.

use crate::picture::{Size, cubic_weights};

/// Detail is what lies between two blurs. The first evens out noise and the grid of pixels, and the second is the
/// background, with its vignetting.
const FINE_SIGMA: f32 = 1.0;
const WIDE_SIGMA: f32 = 3.5;
/// What `detail` takes off each side.
pub const DETAIL_MARGIN: usize = 9;
/// Where less than this share of the background is known, as near an edge, there is no detail.
const LEAST_KNOWN_SHARE: f32 = 0.95;

/// Steepness is averaged over about a star, so that a star counts as a whole.
pub const STEEPNESS_SIGMA: f32 = 2.0;
pub const STEEPNESS_MARGIN: usize = 6;

/// Missing values are NaN.
#[derive(Clone)]
pub struct Grid {
    pub size: Size,
    pub values: Vec<f32>,
    /// Where its first value lies, in the frame's pixels from the frame's middle.
    pub origin: [f64; 2],
    /// From one value to the next, in the frame's pixels.
    pub step: f64,
}

/// A rectangle of a grid, which may reach past its edges.
#[derive(Clone, Copy)]
pub struct Window {
    pub corner: [isize; 2],
    pub size: Size,
}

impl Window {
    pub fn grown(self, margin: usize) -> Self {
        Self {
            corner: self.corner.map(|start| start - margin as isize),
            size: Size::new(self.size.width + 2 * margin, self.size.height + 2 * margin),
        }
    }
}

impl Grid {
    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.size.width + x]
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.size.width..][..self.size.width]
    }

    pub fn place_of(&self, x: usize, y: usize) -> [f64; 2] {
        [self.origin[0] + self.step * x as f64, self.origin[1] + self.step * y as f64]
    }

    /// The column and the row of a place.
    pub fn locate(&self, place: [f64; 2]) -> [f64; 2] {
        [(place[0] - self.origin[0]) / self.step, (place[1] - self.origin[1]) / self.step]
    }

    /// None outside it.
    pub fn nearest(&self, place: [f64; 2]) -> Option<f32> {
        let [x, y] = self.locate(place).map(|index| index + 0.5);
        let is_inside = (0.0..self.size.width as f64).contains(&x) && (0.0..self.size.height as f64).contains(&y);
        is_inside.then(|| self.at(x as usize, y as usize))
    }

    pub fn mapped(&self, map: impl Fn(f32) -> f32) -> Self {
        Self { values: self.values.iter().map(|&value| map(value)).collect(), ..*self }
    }

    /// For each step to the right and down, at a value that is not on the edge.
    pub fn slopes_at(&self, x: usize, y: usize) -> [f32; 2] {
        [self.at(x + 1, y) - self.at(x - 1, y), self.at(x, y + 1) - self.at(x, y - 1)].map(|rise| rise / 2.0)
    }

    /// What a little more blur would add to a value that is not on the edge.
    pub fn laplacian_at(&self, x: usize, y: usize) -> f32 {
        self.at(x - 1, y) + self.at(x + 1, y) + self.at(x, y - 1) + self.at(x, y + 1) - 4.0 * self.at(x, y)
    }

    /// What `term` makes of the slopes at each value, or 0 where those are missing. It is smaller by 1 on each side.
    pub fn of_slopes(&self, term: impl Fn(f32, f32) -> f32) -> Self {
        let size = Size::new(self.size.width - 2, self.size.height - 2);
        let mut values = Vec::with_capacity(size.area());
        for y in 0..size.height {
            let [above, left, right, below] =
                [(1, 0), (0, 1), (2, 1), (1, 2)].map(|(dx, dy)| &self.row(y + dy)[dx..][..size.width]);
            let terms = (0..size.width).map(|x| term((right[x] - left[x]) / 2.0, (below[x] - above[x]) / 2.0));
            values.extend(terms.map(|term| if term.is_nan() { 0.0 } else { term }));
        }
        Self { size, values, origin: self.place_of(1, 1), step: self.step }
    }

    /// The mean square of the slopes around each value. It is smaller by `STEEPNESS_MARGIN` on each side.
    pub fn steepness(&self) -> Self {
        self.of_slopes(|across, down| across * across + down * down).blurred(STEEPNESS_SIGMA, STEEPNESS_MARGIN - 1)
    }

    /// Each value is the mean of four.
    pub fn halved(&self) -> Self {
        let size = Size::new(self.size.width / 2, self.size.height / 2);
        let mut values = Vec::with_capacity(size.area());
        for y in 0..size.height {
            extend_with_means(&mut values, self.row(2 * y), self.row(2 * y + 1));
        }
        Self { size, values, origin: self.origin.map(|start| start + self.step / 2.0), step: 2.0 * self.step }
    }

    /// It is smaller by `margin` on each side, which is as far as the blur reaches.
    pub fn blurred(&self, sigma: f32, margin: usize) -> Self {
        let radius = margin.min((3.0 * sigma).ceil() as usize);
        let bell = |distance: usize| (-0.5 * (distance as f32 / sigma).powi(2)).exp();
        let total = 2.0 * (0..=radius).map(bell).sum::<f32>() - 1.0;
        let mut weights: Vec<f32> = (0..=radius).map(|distance| bell(distance) / total).collect();
        // Values are added in pairs, one from each side, so the middle one comes twice.
        weights[0] /= 2.0;
        let size = Size::new(self.size.width - 2 * margin, self.size.height - 2 * margin);
        let mut values = vec![0.0; size.area()];
        let mut down = vec![0.0; self.size.width];
        for (y, row) in (margin..).zip(values.chunks_exact_mut(size.width)) {
            down.fill(0.0);
            for (distance, &weight) in weights.iter().enumerate() {
                add_pairs(&mut down, self.row(y - distance), self.row(y + distance), weight);
            }
            for (distance, &weight) in weights.iter().enumerate() {
                add_pairs(row, &down[margin - distance..], &down[margin + distance..], weight);
            }
        }
        Self { size, values, origin: self.place_of(margin, margin), step: self.step }
    }

    /// Without noise and background. It is smaller by `DETAIL_MARGIN` on each side.
    pub fn detail(&self) -> Self {
        self.detail_and_background().0
    }

    /// The background lacks a constant.
    pub fn detail_and_background(&self) -> (Self, Self) {
        // Taking off one of the values leaves a flat area at exactly 0, and not at its rounding errors.
        let level = self.values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
        let heights = self.mapped(|value| if value.is_finite() { value - level } else { 0.0 });
        let mut fine = heights.blurred(FINE_SIGMA, DETAIL_MARGIN);
        let mut wide = heights.blurred(WIDE_SIGMA, DETAIL_MARGIN);
        if self.values.iter().any(|value| !value.is_finite()) {
            let known = self.mapped(|value| f32::from(value.is_finite()));
            for (value, share) in fine.values.iter_mut().zip(known.blurred(FINE_SIGMA, DETAIL_MARGIN).values) {
                *value /= share;
            }
            for (value, share) in wide.values.iter_mut().zip(known.blurred(WIDE_SIGMA, DETAIL_MARGIN).values) {
                *value = if share >= LEAST_KNOWN_SHARE { *value / share } else { f32::NAN };
            }
        }
        for (value, background) in fine.values.iter_mut().zip(&wide.values) {
            *value -= background;
        }
        (fine, wide)
    }

    /// The value at a place, and its slopes for each step to the right and down. None near an edge or a missing value.
    pub fn sample(&self, place: [f64; 2]) -> Option<(f64, [f64; 2])> {
        let [x, y] = self.locate(place);
        if !(x >= 1.0 && y >= 1.0 && x + 2.0 < self.size.width as f64 && y + 2.0 < self.size.height as f64) {
            return None;
        }
        let (column, row) = (x as usize, y as usize);
        let fractions = [x - column as f64, y - row as f64];
        let [across, down] = [cubic_weights(fractions[0]), cubic_weights(fractions[1])];
        let [slope_across, slope_down] = fractions.map(cubic_slopes);
        let mut value = 0.0;
        let mut slopes = [0.0; 2];
        for tap in 0..4 {
            let four = &self.row(row - 1 + tap)[column - 1..column + 3];
            let weighted = |weights: [f64; 4]| (0..4).map(|index| weights[index] * f64::from(four[index])).sum::<f64>();
            let in_row = weighted(across);
            value += down[tap] * in_row;
            slopes[0] += down[tap] * weighted(slope_across);
            slopes[1] += slope_down[tap] * in_row;
        }
        value.is_finite().then_some((value, slopes))
    }
}

/// What the detail gains, to the first order, where the light grows by a share of 1 for each step. That moves each of
/// its blurs by its variance. The slopes are along the same axis.
pub fn lean(slope_of_detail: f32, slope_of_background: f32) -> f32 {
    FINE_SIGMA.powi(2) * (slope_of_detail + slope_of_background) - WIDE_SIGMA.powi(2) * slope_of_background
}

/// Adds the mean of each square of four in two rows.
pub fn extend_with_means(means: &mut Vec<f32>, upper: &[f32], lower: &[f32]) {
    let squares = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
    means.extend(squares.map(|(upper, lower)| 0.25 * ((upper[0] + lower[0]) + (upper[1] + lower[1]))));
}

/// Within its caller, the compiler no longer knows that the sums lie apart from the values, and uses no vectors.
#[inline(never)]
fn add_pairs(sums: &mut [f32], firsts: &[f32], seconds: &[f32], weight: f32) {
    for ((sum, first), second) in sums.iter_mut().zip(firsts).zip(seconds) {
        *sum += weight * (first + second);
    }
}

/// The derivatives of `cubic_weights`.
fn cubic_slopes(fraction: f64) -> [f64; 4] {
    let rest = 1.0 - fraction;
    let inner = |distance: f64| distance * (4.5 * distance - 5.0);
    [rest * (1.5 * fraction - 0.5), inner(fraction), -inner(rest), fraction * (0.5 - 1.5 * rest)]
}
