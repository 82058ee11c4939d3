use super::{Reducer, Swatch};

/// The standard deviation of Gaussian noise over its median magnitude.
const DEVIATION_PER_MEDIAN: f64 = 1.4826;
/// Enough to know the noise to about a percent.
const MOST_SAMPLES: usize = 1 << 15;

/// How far pixels are from the median of the 3 x 3 around them.
#[derive(Default)]
pub struct Noise {
    residuals: Vec<f32>,
}

impl Reducer for Noise {
    const IS_SAMPLED: bool = true;

    fn of(swatch: &Swatch) -> Self {
        let rect = swatch.rect;
        let mut residuals = Vec::new();
        for [x, y] in swatch.sample(MOST_SAMPLES) {
            let mut square: [f32; 9] = std::array::from_fn(|index| {
                let column = (x + index % 3).saturating_sub(1).clamp(rect.x, rect.columns().end - 1);
                let row = (y + index / 3).saturating_sub(1).clamp(rect.y, rect.rows().end - 1);
                swatch.plane.value(column, row) as f32
            });
            if square.iter().all(|value| value.is_finite()) {
                let centre = square[4];
                square.sort_unstable_by(f32::total_cmp);
                residuals.push((centre - square[4]).abs());
            }
        }
        Self { residuals }
    }

    fn merged(mut self, other: Self) -> Self {
        self.residuals.extend(other.residuals);
        self
    }
}

impl Noise {
    /// Its standard deviation, unless most pixels equal their median.
    pub fn level(&self) -> Option<f64> {
        let mut residuals = self.residuals.clone();
        let middle = residuals.len().checked_sub(1)?.div_ceil(2);
        let median = *residuals.select_nth_unstable_by(middle, f32::total_cmp).1;
        (median > 0.0).then(|| DEVIATION_PER_MEDIAN * f64::from(median))
    }
}
