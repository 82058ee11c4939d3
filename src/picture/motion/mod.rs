//! Finds how one frame has moved against another.
//!
//! A search over all shifts, and all angles if need be, finds the match on a small copy of the frames, and judges whether
//! it is the only one. Least squares then refine it on ever finer copies, in the places that have the most detail.

mod angles;
mod background;
mod detail;
mod fit;
mod fourier;
mod frame;
mod gain;
mod grid;
mod matrix;
mod overview;
mod pair;
mod search;
mod slopes;
mod star_pairs;
mod template;
mod weights;

use serde::{Deserialize, Serialize};

pub use frame::Frame;
pub use template::{Match, Template};

/// A turn about the middle of the page, and then a shift. It takes a place in one frame to where that lies in another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Motion {
    /// In pixels, to the right and down.
    pub shift: [f64; 2],
    /// Clockwise.
    pub radians: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MotionModel {
    Shift,
    Rigid,
}

impl Motion {
    pub fn turn(radians: f64) -> Self {
        Self { shift: [0.0; 2], radians }
    }

    /// Gives where a place goes. Both count from the middle of the page.
    pub fn mover(self) -> impl Fn([f64; 2]) -> [f64; 2] {
        let (sine, cosine) = self.radians.sin_cos();
        move |[x, y]| [cosine * x - sine * y + self.shift[0], sine * x + cosine * y + self.shift[1]]
    }

    pub fn followed_by(self, next: Self) -> Self {
        let (sine, cosine) = (self.radians + next.radians).sin_cos();
        Self { shift: next.mover()(self.shift), radians: sine.atan2(cosine) }
    }
}
