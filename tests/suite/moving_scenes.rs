//! Scenes that are drawn exactly where they have moved to.

use std::f64::consts::PI;
use std::sync::Arc;

use fastrand::Rng;
use greyscope::engine::Report;
use greyscope::picture::SampleType::U16;
use greyscope::source::MemoryImage;

use crate::scenes::{normal, photons, spot};
use crate::support::*;

pub const SKY: f64 = 200.0;

/// Right and down in pixels, after a clockwise turn in degrees.
pub type Move = [f64; 3];

/// A Gaussian. Its place counts from the middle of the page.
pub struct Spot {
    pub place: [f64; 2],
    pub sigma: f64,
    pub flux: f64,
}

pub struct MovingScene {
    pub side: usize,
    pub spots: Vec<Spot>,
}

impl MovingScene {
    /// About so many in a frame, and more around it.
    pub fn stars(side: usize, count: usize, sigma: f64, random: &mut Rng) -> Self {
        let star = |_| Spot { place: anywhere(side, random), sigma, flux: 1e4 / (0.1 + random.f64()) };
        Self { side, spots: (0..4 * count).map(star).collect() }
    }

    /// Soft bodies with granules.
    pub fn cells(side: usize, count: usize, random: &mut Rng) -> Self {
        let mut spots = Vec::new();
        for _ in 0..4 * count {
            let middle = anywhere(side, random);
            spots.push(Spot { place: middle, sigma: 8.0, flux: 3e5 });
            for _ in 0..20 {
                let place = middle.map(|coordinate| coordinate + 7.0 * normal(random));
                spots.push(Spot { place, sigma: 1.5 + random.f64(), flux: 1e4 + 1e4 * random.f64() });
            }
        }
        Self { side, spots }
    }

    /// The mean light in each pixel, with `scale` pixels for one of a frame's.
    pub fn light(&self, [right, down, degrees]: Move, scale: usize) -> Vec<f64> {
        let length = self.side * scale;
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let mut light = vec![0.0; length * length];
        for &Spot { place: [x, y], sigma, flux } in &self.spots {
            let shares = |middle: f64| -> Vec<(usize, f64)> {
                let middle = middle + self.side as f64 / 2.0;
                let [first, end] = [-5.0, 5.0].map(|reach| ((middle + reach * (sigma + 0.2)) * scale as f64) as usize);
                let at =
                    |pixel: usize, part: u8| (pixel as f64 + (f64::from(part) + 0.5) / 8.0) / scale as f64 - middle;
                let share = |pixel: usize| (0..8).map(|part| spot(at(pixel, part), 0.0, sigma)).sum::<f64>() / 8.0;
                (first..end.min(length)).map(|pixel| (pixel, share(pixel))).collect()
            };
            let across = shares(cosine * x - sine * y + right);
            for (row, down) in shares(sine * x + cosine * y + down) {
                for (column, across) in &across {
                    light[row * length + column] += flux * down * across / (2.0 * PI * sigma * sigma);
                }
            }
        }
        light
    }

    /// With the sky and photon noise.
    pub fn frame(&self, moved: Move, random: &mut Rng) -> Vec<f64> {
        self.light(moved, 1).into_iter().map(|light| photons(light + SKY, random)).collect()
    }

    /// The share of the light that reaches each pixel. The corners get half.
    pub fn vignetting(&self, index: usize) -> f64 {
        let from_middle = |place: usize| (2.0 * place as f64 / self.side as f64 - 1.0).powi(2);
        1.0 - 0.25 * (from_middle(index % self.side) + from_middle(index / self.side))
    }

    /// Through vignetting, and on a sensor with hot pixels and a hot column.
    pub fn spoilt_frame(&self, moved: Move, fading: f64, random: &mut Rng) -> Vec<f64> {
        let lights = self.light(moved, 1).into_iter().enumerate();
        let pixel = |(index, light)| (fading * light + SKY) * self.vignetting(index) + self.dark_current(index);
        lights.map(pixel).map(|mean| photons(mean, random)).collect()
    }

    pub fn dark_current(&self, index: usize) -> f64 {
        let mut sensor = Rng::with_seed(index as u64);
        let of_column = if index % self.side == 40 { 300.0 } else { 0.0 };
        of_column + if sensor.u32(..400) == 0 { 30_000.0 * sensor.f64().powi(3) } else { 0.0 }
    }

    pub fn series(&self, frames: &[Vec<f64>]) -> Arc<MemoryImage> {
        stack([frames.len(), 1, 1, self.side, self.side], U16, &frames.concat())
    }

    /// For each frame, about how far its pixels are off, in the root mean square. None if it was not placed.
    pub fn errors(&self, report: &Report, truth: &[Move]) -> Vec<Option<f64>> {
        let mut errors = Vec::new();
        for (frame, [right, down, degrees]) in report.motions.iter().zip(truth) {
            errors.push(frame.motion.map(|found| {
                let turn = ((found.degrees - degrees + 180.0).rem_euclid(360.0) - 180.0).to_radians();
                (found.x - right).hypot(found.y - down).hypot(turn * self.side as f64 / 6f64.sqrt())
            }));
        }
        assert_eq!(errors.len(), truth.len());
        errors
    }
}

/// The first frame, and then others that lie anywhere within so many pixels.
pub fn dithers(count: usize, reach: f64, random: &mut Rng) -> Vec<Move> {
    let mut dither = |frame: usize| if frame == 0 { 0.0 } else { reach * (2.0 * random.f64() - 1.0) };
    (0..count).map(|frame| [dither(frame), dither(frame), 0.0]).collect()
}

fn anywhere(side: usize, random: &mut Rng) -> [f64; 2] {
    [(); 2].map(|()| side as f64 * (2.0 * random.f64() - 1.0))
}
