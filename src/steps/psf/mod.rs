//! Point-spread functions: what an instrument makes of a point of light.

mod bead;
mod measured;
mod modelled;

pub use measured::measured;
pub use modelled::{Microscope, Modality};

use super::fourier::{Xyz, places};

/// It is centred in a box with odd sides, and its weights add up to 1.
pub struct Psf {
    pub radii: Xyz,
    /// In the order of memory. None is negative.
    pub weights: Vec<f32>,
}

impl Psf {
    /// `weight` gets an offset from the centre, in pixels.
    pub fn from_fn(radii: Xyz, weight: impl Fn([f64; 3]) -> f64) -> Self {
        let offset = |place: Xyz| std::array::from_fn(|axis| place[axis] as f64 - radii[axis] as f64);
        Self::normalised(radii, places(radii.map(|radius| 2 * radius + 1)).map(offset).map(weight).collect())
    }

    /// It is cut off as the `gaussian` step's is. A sigma may be 0.
    pub fn gaussian(sigmas: [f64; 3]) -> Self {
        Self::from_fn(sigmas.map(|sigma| (4.0 * sigma + 0.5) as usize), |offset| {
            let in_sigmas = offset.into_iter().zip(sigmas).map(|(offset, sigma)| offset / sigma.max(f64::MIN_POSITIVE));
            (-0.5 * in_sigmas.map(|length| length * length).sum::<f64>()).exp()
        })
    }

    fn normalised(radii: Xyz, weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        Self { radii, weights: weights.into_iter().map(|weight| (weight / total) as f32).collect() }
    }

    pub fn size(&self) -> Xyz {
        self.radii.map(|radius| 2 * radius + 1)
    }

    pub fn peak(&self) -> f64 {
        self.weights.iter().copied().fold(0.0, f32::max).into()
    }

    /// The sigma of a Gaussian in the plane that has the same peak.
    pub fn core_sigma(&self) -> f64 {
        (std::f64::consts::TAU * self.peak()).sqrt().recip()
    }

    /// The share of the light of a point in the middle of an image of this size that falls on the image.
    pub fn share_within(&self, image: Xyz) -> f64 {
        let size = self.size();
        if (0..3).all(|axis| size[axis] <= image[axis]) {
            return 1.0;
        }
        let is_within = |place: &Xyz| {
            (0..3).all(|axis| {
                (place[axis] + image[axis] / 2).checked_sub(self.radii[axis]).is_some_and(|at| at < image[axis])
            })
        };
        places(size)
            .zip(&self.weights)
            .filter(|(place, _)| is_within(place))
            .map(|(_, &weight)| f64::from(weight))
            .sum()
    }
}
