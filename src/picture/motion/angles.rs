//! Proposes the angles by which a frame may have turned. The magnitudes of its spectrum turn with it, whatever its shift.

use std::f64::consts::PI;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use crate::picture::Size;

/// Over half a turn, after which the magnitudes repeat.
const ANGLE_COUNT: usize = 512;
const RING_COUNT: usize = 64;
/// In cycles for each value of the grid.
const FREQUENCIES: [f64; 2] = [0.03, 0.25];
/// Slower changes around a ring come from the shapes of the page and of the stars, which do not turn with the scene.
const LEAST_HARMONIC: usize = 3;

/// The Fourier series of a spectrum's magnitudes around each of its rings.
pub struct Rings(Vec<Complex32>);

impl Rings {
    /// The spectrum has this size, and comes column after column.
    pub fn new(spectrum: &[Complex32], size: Size) -> Self {
        let magnitudes: Vec<f32> = spectrum.iter().map(|number| number.norm_sqr().sqrt()).collect();
        let magnitude_at = |across: f64, down: f64| {
            // A whole period is added, so that negative frequencies count from the far end.
            let x = (1.0 + across) * size.width as f64;
            let y = (1.0 + down) * size.height as f64;
            let (column, row) = (x as usize, y as usize);
            let at = |x: usize, y: usize| magnitudes[x % size.width * size.height + y % size.height];
            let between = |first: f32, second: f32, fraction: f64| first + (second - first) * fraction as f32;
            let [left, right] = [column, column + 1].map(|x| between(at(x, row), at(x, row + 1), y - row as f64));
            between(left, right, x - column as f64)
        };
        let directions: Vec<(f64, f64)> = (0..ANGLE_COUNT).map(|index| radians_of(index as f64).sin_cos()).collect();
        let mut series = Vec::with_capacity(RING_COUNT * ANGLE_COUNT);
        for ring in 0..RING_COUNT {
            let frequency = FREQUENCIES[0] + (FREQUENCIES[1] - FREQUENCIES[0]) * ring as f64 / RING_COUNT as f64;
            let around: Vec<f32> =
                directions.iter().map(|(sine, cosine)| magnitude_at(frequency * cosine, frequency * sine)).collect();
            // Every ring has the same say, however strong it is.
            let total = around.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            series.extend(around.iter().map(|magnitude| Complex32::from(magnitude / total)));
        }
        FftPlanner::new().plan_fft_forward(ANGLE_COUNT).process(&mut series);
        Self(series)
    }

    /// At most so many, the likeliest first. Each may as well be half a turn more.
    pub fn likely_turns_to(&self, other: &Self, count: usize) -> Vec<f64> {
        let mut agreement = vec![Complex32::ZERO; ANGLE_COUNT];
        for (index, (own, other)) in self.0.iter().zip(&other.0).enumerate() {
            let harmonic = index % ANGLE_COUNT;
            if (LEAST_HARMONIC..ANGLE_COUNT / 2).contains(&harmonic) {
                // The quick changes are weaker, but they are the ones that tell angles apart.
                agreement[harmonic] += own.conj() * other * (harmonic as f32).sqrt();
            }
        }
        FftPlanner::new().plan_fft_inverse(ANGLE_COUNT).process(&mut agreement);
        let mut peaks = Vec::new();
        for index in 0..ANGLE_COUNT {
            let around = [ANGLE_COUNT - 1, 0, 1].map(|offset| agreement[(index + offset) % ANGLE_COUNT].re);
            if around[1] > around[0] && around[1] >= around[2] {
                peaks.push((around[1], radians_of(index as f64 + summit(around))));
            }
        }
        peaks.sort_by(|first, second| second.0.total_cmp(&first.0));
        peaks.into_iter().take(count).map(|(_, radians)| radians).collect()
    }
}

fn radians_of(index: f64) -> f64 {
    PI * index / ANGLE_COUNT as f64
}

/// How far from the middle one of three values, which is the highest, the parabola through them has its top.
pub fn summit([before, own, after]: [f32; 3]) -> f64 {
    f64::from(0.5 * (after - before) / (2.0 * own - before - after).max(f32::MIN_POSITIVE))
}
