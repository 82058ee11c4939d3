use super::{Sample, SampleType};

const FLOAT_BINS: usize = 1 << 16;

/// Equal bins from a low to a high level: one per count, or 65,536 for floats. It computes in f32, as kernels do.
#[derive(Clone, Copy)]
pub struct Bins {
    pub low: f32,
    pub per_value: f32,
    pub count: usize,
    /// From the level of one bin to that of the next, with the last at the high level.
    pub step: f64,
}

impl Bins {
    pub fn new(sample_type: SampleType, (low, high): (f64, f64)) -> Self {
        let range = high - low;
        if sample_type.is_integer() {
            return Self { low: low as f32, per_value: 1.0, count: range as usize + 1, step: 1.0 };
        }
        let per_value = (FLOAT_BINS as f64 / range).min(1e35) as f32;
        Self { low: low as f32, per_value, count: FLOAT_BINS, step: range / (FLOAT_BINS - 1) as f64 }
    }

    /// For one of the image's own samples, which lies in the range.
    pub fn index_of<T: Sample>(self, sample: T) -> u16 {
        if T::TYPE.is_integer() { nearest_whole(sample.into() as f32 - self.low) } else { self.index(sample.into()) }
    }

    pub fn index(self, value: f64) -> u16 {
        let place = ((value as f32 - self.low) * self.per_value).max(0.0).min((self.count - 1) as f32);
        let nearest = nearest_whole(place);
        nearest - u16::from(f32::from(nearest) > place)
    }
}

/// Adding 2^23 leaves the rounded value in the low bits. Unlike a cast, the compiler can do that for many at once.
pub fn nearest_whole(value: f32) -> u16 {
    (value + 8_388_608.0).to_bits() as u16
}
