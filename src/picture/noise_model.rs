/// Noise whose variance grows in step with the signal above a base level, as photon noise does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NoiseModel {
    /// About the level of the darkest areas.
    pub base: f64,
    /// The standard deviation at and below the base.
    pub deviation: f64,
    /// The variance that each unit of signal above the base adds. For photon noise, it is the value of one photon.
    pub gain: f64,
    /// The median level of the image.
    pub typical_level: f64,
    /// The least and the greatest value that were seen.
    pub range: (f64, f64),
}

impl NoiseModel {
    /// Noise that is the same at every level.
    pub fn even(deviation: f64) -> Self {
        Self { base: 0.0, deviation, gain: 0.0, typical_level: 0.0, range: (0.0, 0.0) }
    }

    pub fn deviation_at(&self, level: f64) -> f64 {
        (self.deviation.powi(2) + self.gain * (level - self.base).max(0.0)).sqrt()
    }

    /// The gain as a share of the variance at the base.
    pub fn growth(&self) -> f64 {
        self.gain / self.deviation.powi(2)
    }
}
