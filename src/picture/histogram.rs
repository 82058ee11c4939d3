use super::{Plane, Reducer, Swatch};

/// Enough to place a percentile of 0.1, and all of a page of 512 x 512.
const MOST_SAMPLES: usize = 1 << 18;

/// How values are spread, judged from all pixels that are not missing, or from a seeded sample of them.
#[derive(Default)]
pub struct Histogram {
    values: Vec<f32>,
}

impl Reducer for Histogram {
    const IS_SAMPLED: bool = true;

    fn of(swatch: &Swatch) -> Self {
        let values = swatch.sample(MOST_SAMPLES).into_iter().map(|[x, y]| swatch.plane.value(x, y) as f32);
        Self { values: values.filter(|value| value.is_finite()).collect() }
    }

    fn merged(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        self
    }
}

impl Histogram {
    pub fn of_plane(plane: &Plane) -> Self {
        Self::of(&Swatch::of_plane(plane))
    }

    /// In no particular order.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// From the 0.1 to the 99.9 percentile, unless those are the same.
    pub fn bulk(&self) -> Option<(f64, f64)> {
        let least = self.quantile(0.001);
        let most = self.quantile(0.999);
        (least < most).then_some((least, most))
    }

    /// It is 0 if every pixel is missing.
    pub fn quantile(&self, fraction: f64) -> f64 {
        if self.values.is_empty() {
            return 0.0;
        }
        let rank = ((self.values.len() - 1) as f64 * fraction).round() as usize;
        f64::from(*self.values.clone().select_nth_unstable_by(rank, f32::total_cmp).1)
    }

    /// The counts in equal bins from `least` to `most`.
    pub fn counts(&self, least: f64, most: f64, bins: usize) -> Vec<usize> {
        let bins_per_value = bins as f64 / (most - least);
        let mut counts = vec![0; bins];
        for &value in &self.values {
            let place = (f64::from(value) - least) * bins_per_value;
            if (0.0..bins as f64).contains(&place) {
                counts[place as usize] += 1;
            }
        }
        counts
    }
}
