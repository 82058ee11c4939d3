use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{Padding, Plane, Reducer, Swatch};

/// Enough to place a percentile of 0.1, and all of a page of 512 x 512.
const FULL_SAMPLES: usize = 1 << 18;
/// A value is extreme if it lies outside the bulk by so many times the bulk's width.
const FENCE_IN_BULKS: f64 = 3.0;

/// How values are spread, judged from all pixels or from a seeded sample. Missing pixels and padding are left out.
#[derive(Default, Serialize, Deserialize)]
pub struct Histogram<const SAMPLES: usize = FULL_SAMPLES> {
    values: Vec<f32>,
    pub has_padding: bool,
    /// A step that is built for each page asks for these again and again.
    #[serde(skip)]
    bulk: OnceLock<Option<(f64, f64)>>,
    #[serde(skip)]
    ordinary_range: OnceLock<Option<(f64, f64)>>,
}

/// It takes a fraction of a millisecond, and tells whether a full one is needed.
pub type RoughHistogram = Histogram<{ 1 << 14 }>;

impl<const SAMPLES: usize> Reducer for Histogram<SAMPLES> {
    const IS_SAMPLED: bool = true;

    fn of(swatch: &Swatch) -> Self {
        let padding = Padding::find(swatch.plane, swatch.rect);
        let has_padding = !padding.is_some_and(|padding| padding.inside == swatch.rect && padding.is_rectangular());
        Self { values: swatch.sample_pixels(SAMPLES), has_padding, ..Self::default() }
    }

    fn merged(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        Self { values: self.values, has_padding: self.has_padding || other.has_padding, ..Self::default() }
    }
}

impl Histogram {
    pub fn of_plane(plane: &Plane) -> Self {
        Self::of(&Swatch::of_plane(plane))
    }
}

impl<const SAMPLES: usize> Histogram<SAMPLES> {
    /// In no particular order.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// From the 0.1 to the 99.9 percentile, unless those are the same.
    pub fn bulk(&self) -> Option<(f64, f64)> {
        *self.bulk.get_or_init(|| {
            let least = self.quantile(0.001);
            let most = self.quantile(0.999);
            (least < most).then_some((least, most))
        })
    }

    /// Whether this is so far from nearly all pixels that it must not move a statistic.
    pub fn is_extreme(&self, value: f64) -> bool {
        let Some((least, most)) = self.bulk() else { return false };
        let margin = FENCE_IN_BULKS * (most - least);
        value < least - margin || value > most + margin
    }

    /// The least and the greatest value that is not extreme. None if there is no bulk.
    pub fn ordinary_range(&self) -> Option<(f64, f64)> {
        *self.ordinary_range.get_or_init(|| {
            let (mut least, mut most) = self.bulk()?;
            for value in self.values.iter().copied().map(f64::from) {
                if (value < least || value > most) && !self.is_extreme(value) {
                    least = least.min(value);
                    most = most.max(value);
                }
            }
            Some((least, most))
        })
    }

    /// It is 0 if every pixel is left out.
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
