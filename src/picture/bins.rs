use super::Sample;

/// Adding this and taking it away again rounds an f32 to a whole number, with ties to even.
const ROUNDER: f32 = 12_582_912.0;

/// Equal bins from a low to a high level. It computes in f32, as kernels do.
#[derive(Clone, Copy)]
pub struct Bins {
    pub low: f32,
    pub per_value: f32,
    pub count: usize,
    /// From the level of one bin to that of the next, with the last at the high level.
    pub step: f64,
    /// It is 0 where values are not rounded first.
    pub rounder: f32,
}

impl Bins {
    /// One for each count. A value between two counts goes where it would if the image had been saved.
    pub fn of_counts((low, high): (f64, f64)) -> Self {
        let low = low.round_ties_even();
        let count = (high.round_ties_even() - low) as usize + 1;
        Self { low: low as f32, per_value: 1.0, count, step: 1.0, rounder: ROUNDER }
    }

    pub fn of_floats((low, high): (f64, f64), count: usize) -> Self {
        let per_value = (count as f64 / (high - low)).min(1e35) as f32;
        Self { low: low as f32, per_value, count, step: (high - low) / (count - 1) as f64, rounder: 0.0 }
    }

    /// The same as `index`, and quicker for integers.
    pub fn index_of<T: Sample>(self, sample: T) -> u16 {
        if !T::TYPE.is_integer() {
            return self.index(sample.into());
        }
        nearest_whole((sample.into() as f32 - self.low).max(0.0).min((self.count - 1) as f32))
    }

    /// A value outside the range goes to the first or the last bin.
    pub fn index(self, value: f64) -> u16 {
        let rounded = value as f32 + self.rounder - self.rounder;
        let place = ((rounded - self.low) * self.per_value).max(0.0).min((self.count - 1) as f32);
        let nearest = nearest_whole(place);
        nearest - u16::from(f32::from(nearest) > place)
    }
}

/// Adding 2^23 leaves the rounded value in the low bits. Unlike a cast, the compiler can do that for many at once.
pub fn nearest_whole(value: f32) -> u16 {
    (value + 8_388_608.0).to_bits() as u16
}
