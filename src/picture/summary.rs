use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Plane, Rect, Reducer, Sample, Swatch, with_sample};

/// How many samples a thread takes at a time.
const CHUNK: usize = 1 << 16;

/// The least, the greatest and the sum of the pixels that are not missing. With none of those, `min` is above `max`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
        // They are merged in order, so that the sum does not depend on the threads.
        let parts: Vec<Self> = samples.par_chunks(CHUNK).map(Self::of_chunk).collect();
        parts.into_iter().fold(Self::EMPTY, Self::merged)
    }

    fn of_chunk<T: Sample>(samples: &[T]) -> Self {
        if T::TYPE.is_integer() { Self::of_integers(samples) } else { Self::of_floats(bytemuck::cast_slice(samples)) }
    }

    /// A chunk's sum fits 32 bits once every sample counts from the type's least value.
    fn of_integers<T: Sample>(samples: &[T]) -> Self {
        let mut least = samples[0];
        let mut most = samples[0];
        let mut sum: u32 = 0;
        for &sample in samples {
            least = if sample < least { sample } else { least };
            most = if sample > most { sample } else { most };
            sum += u32::from(sample.above_least());
        }
        let sum = f64::from(sum) + T::TYPE.limits().0 * samples.len() as f64;
        Self { min: least.into(), max: most.into(), sum, present: samples.len() as u64, missing: 0 }
    }

    /// Independent lanes with no branches let the compiler use vectors.
    fn of_floats(samples: &[f32]) -> Self {
        const LANES: usize = 8;
        let (vectors, rest) = samples.as_chunks::<LANES>();
        let mut least = [f32::INFINITY; LANES];
        let mut most = [f32::NEG_INFINITY; LANES];
        let mut sums = [0.0; LANES];
        let mut counts = [0_u32; LANES];
        for vector in vectors {
            for lane in 0..LANES {
                // This turns an infinity into NaN, which fails every comparison.
                let value = vector[lane] + 0.0 * vector[lane];
                least[lane] = if value < least[lane] { value } else { least[lane] };
                most[lane] = if value > most[lane] { value } else { most[lane] };
                sums[lane] += f64::from(if value.is_nan() { 0.0 } else { value });
                counts[lane] += u32::from(!value.is_nan());
            }
        }
        let present = u64::from(counts.iter().sum::<u32>());
        let min = Self::one_by_one(&least).min;
        let max = Self::one_by_one(&most).max;
        let missing = (vectors.len() * LANES) as u64 - present;
        Self { min, max, sum: sums.iter().sum(), present, missing }.merged(Self::one_by_one(rest))
    }

    fn one_by_one(samples: &[f32]) -> Self {
        let mut summary = Self::EMPTY;
        for value in samples.iter().copied().map(f64::from) {
            if value.is_finite() {
                summary = summary.merged(Self { min: value, max: value, sum: value, present: 1, missing: 0 });
            } else {
                summary.missing += 1;
            }
        }
        summary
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

    pub fn largest_magnitude(self) -> f64 {
        let (least, most) = self.range();
        most.max(-least)
    }
}

impl Default for Summary {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Reducer for Summary {
    const IS_SAMPLED: bool = false;

    fn of(swatch: &Swatch) -> Self {
        swatch.plane.summary_of(swatch.rect)
    }

    fn merged(self, other: Self) -> Self {
        Summary::merged(self, other)
    }
}

impl Plane {
    pub fn summary(&self) -> Summary {
        self.summary_of(self.size().whole())
    }

    pub fn summary_of(&self, rect: Rect) -> Summary {
        let width = self.size().width;
        with_sample!(self.sample_type(), T => {
            let rows = &self.samples::<T>()[rect.y * width..][..rect.height * width];
            if rect.width == width {
                return Summary::of(rows);
            }
            let rows = rows.par_chunks_exact(width).with_min_len(CHUNK.div_ceil(width));
            let parts: Vec<Summary> = rows.map(|row| Summary::of(&row[rect.columns()])).collect();
            parts.into_iter().fold(Summary::EMPTY, Summary::merged)
        })
    }
}
