//! The frame is taken to be the template times a gain that may slope across the page, which covers fading and vignetting.
//! It may also be a little more or less blurred, as when the seeing or the focus changes.

use super::matrix::{Matrix, Vector, add_product, add_scaled, dot, inverse, times};
use super::pair::Pair;

/// It holds the gain's slope to that of the background where the points are too close together to show it.
const STIFFNESS: f64 = 0.03;

pub struct Gain {
    /// In the middle of the points.
    pub typical: f64,
    /// What each of a pair's terms is multiplied by.
    factors: Vector<4>,
    /// Of the matrix that gave them.
    pub inverse: Matrix<4>,
    /// What the background's slope added to their sums.
    pub pull: Vector<4>,
}

impl Gain {
    /// `shading` is the background's slope, for each half diagonal of the page.
    pub fn fit(pairs: &[Pair], shading: [f64; 2]) -> Option<Self> {
        let mut matrix = Matrix::<4>::default();
        let mut sums = Vector::<4>::default();
        for pair in pairs {
            add_product(&mut matrix, pair.terms, pair.terms, pair.weight);
            add_scaled(&mut sums, pair.terms, pair.weight * pair.value);
        }
        let typical = sums[0] / matrix[0][0];
        let stiffness = STIFFNESS * matrix[0][0];
        matrix[1][1] += stiffness;
        matrix[2][2] += stiffness;
        let pull = [0.0, shading[0], shading[1], 0.0].map(|slope| stiffness * typical * slope);
        add_scaled(&mut sums, pull, 1.0);
        let inverse = inverse(matrix)?;
        (typical > 0.0).then_some(Self { typical, factors: times(&inverse, sums), inverse, pull })
    }

    pub fn set_differences(&self, pairs: &mut [Pair]) {
        for pair in pairs {
            pair.difference = pair.value - dot(self.factors, pair.terms);
        }
    }
}
