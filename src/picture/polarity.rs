use serde::{Deserialize, Serialize};

use super::{Reducer, Size, Swatch, quantile};

/// Long enough to hold more paper than ink, also in large print.
const RUN: usize = 96;
const MOST_RUNS: usize = 512;
/// Noise alone reaches as far down as up. Its background then counts as dark.
const LEAST_RATIO: f64 = 1.2;

/// Whether things are darker or lighter than what they lie on, judged by how far runs of pixels reach from their median.
#[derive(Default, Serialize, Deserialize)]
pub struct Polarity {
    squares_below: f64,
    squares_above: f64,
}

impl Reducer for Polarity {
    const IS_SAMPLED: bool = true;

    fn of(swatch: &Swatch) -> Self {
        let mut polarity = Self::default();
        for run in swatch.sample_cells(Size::new(RUN.min(swatch.rect.width), 1), MOST_RUNS) {
            // These stop short of the ends, so that a hot or a dead pixel has no say.
            let [least, median, most] = [0.02, 0.5, 0.98].map(|fraction| quantile(run.clone(), fraction));
            polarity.squares_below += (median - least).powi(2);
            polarity.squares_above += (most - median).powi(2);
        }
        polarity
    }

    fn merged(self, other: Self) -> Self {
        Self {
            squares_below: self.squares_below + other.squares_below,
            squares_above: self.squares_above + other.squares_above,
        }
    }
}

impl Polarity {
    pub fn has_light_background(&self) -> bool {
        self.squares_below > LEAST_RATIO * self.squares_above
    }
}
