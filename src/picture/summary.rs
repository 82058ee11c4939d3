use rayon::prelude::*;

use super::Sample;

/// Over the pixels that are not missing. With none of those, `min` is above `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    pub present: u64,
    pub missing: u64,
}

impl Summary {
    pub const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0, present: 0, missing: 0 };

    pub fn of<T: Sample>(samples: &[T]) -> Self {
        // Merged in order, so that the sum does not depend on the threads.
        let parts: Vec<Self> = samples.par_chunks(1 << 16).map(Self::of_chunk).collect();
        parts.into_iter().fold(Self::EMPTY, Self::merged)
    }

    /// Independent lanes let the compiler use vectors. Only a chunk with a missing pixel is read again.
    fn of_chunk<T: Sample>(samples: &[T]) -> Self {
        const LANES: usize = 16;
        let (vectors, rest) = samples.as_chunks::<LANES>();
        let (mut least, mut most, mut sums) = ([samples[0]; LANES], [samples[0]; LANES], [0.0; LANES]);
        for vector in vectors {
            for lane in 0..LANES {
                least[lane] = if vector[lane] < least[lane] { vector[lane] } else { least[lane] };
                most[lane] = if vector[lane] > most[lane] { vector[lane] } else { most[lane] };
                sums[lane] += vector[lane].into();
            }
        }
        let sum: f64 = sums.iter().sum();
        if vectors.is_empty() || !sum.is_finite() {
            return Self::one_by_one(samples);
        }
        let (min, max) = (Self::one_by_one(&least).min, Self::one_by_one(&most).max);
        Self { min, max, sum, present: (vectors.len() * LANES) as u64, missing: 0 }.merged(Self::one_by_one(rest))
    }

    fn one_by_one<T: Sample>(samples: &[T]) -> Self {
        let of_one = |value: f64| match value.is_finite() {
            true => Self { min: value, max: value, sum: value, present: 1, missing: 0 },
            false => Self { missing: 1, ..Self::EMPTY },
        };
        samples.iter().map(|&sample| of_one(sample.into())).fold(Self::EMPTY, Self::merged)
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
            present: self.present + other.present,
            missing: self.missing + other.missing,
        }
    }

    pub fn mean(self) -> f64 {
        self.sum / self.present as f64
    }

    /// The least and the greatest value, or zeros when every pixel is missing.
    pub fn range(self) -> (f64, f64) {
        if self.present == 0 { (0.0, 0.0) } else { (self.min, self.max) }
    }
}
