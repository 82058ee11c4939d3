use rayon::slice::ParallelSliceMut;

use super::Plane;

/// Enough to place a percentile of 0.1, and quick to sort.
const MOST_SAMPLES: usize = 200_000;

/// How a plane's values are spread, judged from all its pixels or a seeded sample of them.
pub struct Histogram {
    sorted: Vec<f64>,
}

impl Histogram {
    pub fn of(plane: &Plane) -> Self {
        let (size, mut random) = (plane.size(), fastrand::Rng::with_seed(0));
        let indices = (0..size.area().min(MOST_SAMPLES))
            .map(|index| if size.area() > MOST_SAMPLES { random.usize(..size.area()) } else { index });
        let values = indices.map(|index| plane.value(index % size.width, index / size.width));
        let mut sorted: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        sorted.par_sort_unstable_by(f64::total_cmp);
        Self { sorted }
    }

    /// From the 0.1 to the 99.9 percentile, unless those are the same.
    pub fn bulk(&self) -> Option<(f64, f64)> {
        Some((self.quantile(0.001), self.quantile(0.999))).filter(|(least, most)| least < most)
    }

    fn quantile(&self, fraction: f64) -> f64 {
        let index = (self.sorted.len().saturating_sub(1) as f64 * fraction).round() as usize;
        self.sorted.get(index).copied().unwrap_or(0.0)
    }

    /// The counts in equal bins from `least` to `most`.
    pub fn counts(&self, least: f64, most: f64, bins: usize) -> Vec<usize> {
        let below = |bin: usize| {
            self.sorted.partition_point(|&value| value < least + (most - least) * bin as f64 / bins as f64)
        };
        (0..bins).map(|bin| below(bin + 1) - below(bin)).collect()
    }
}
