//! A bar of a round length, in a unit that suits it.

use super::brief;
use crate::picture::Calibration;

/// Each with its size, from the largest down.
const LENGTHS: [(&str, f64); 5] = [("m", 1.0), ("mm", 1e-3), ("µm", 1e-6), ("nm", 1e-9), ("pm", 1e-12)];
const ANGLES: [(&str, f64); 3] = [("deg", 1.0), ("arcmin", 1.0 / 60.0), ("arcsec", 1.0 / 3600.0)];
/// Pixels whose sides differ by less are drawn square, which keeps them sharp.
const LEAST_UNEVENNESS: f64 = 0.02;
/// Sides that differ more than this are hardly both lengths, as in a spectrum.
const MOST_ASPECT: f64 = 100.0;

pub struct ScaleBar {
    /// In pixels of the image.
    pub length: f64,
    pub label: String,
}

impl ScaleBar {
    /// The longest that takes at most so many pixels along a row. Without a calibration, it counts pixels.
    pub fn fitting(calibration: Option<&Calibration>, most_pixels: f64) -> Self {
        let (pixel, unit) = calibration.map_or((1.0, "px"), |calibration| in_handy_unit(calibration, most_pixels));
        let length = round_number(most_pixels * pixel);
        Self { length: length / pixel, label: format!("{} {unit}", brief(length)) }
    }
}

/// A pixel's width in the largest unit of which the bar has at least one.
fn in_handy_unit(calibration: &Calibration, most_pixels: f64) -> (f64, &str) {
    let (pixel, units) = match calibration.in_unit("m") {
        Some(metres) if calibration.unit != "Å" => (metres.x, &LENGTHS[..]),
        _ if calibration.unit == "deg" => (calibration.x, &ANGLES[..]),
        _ => return (calibration.x, &calibration.unit),
    };
    let (unit, size) = *units.iter().find(|(_, size)| most_pixels * pixel >= *size).unwrap_or(&units[units.len() - 1]);
    (pixel / size, unit)
}

/// A pixel's height over its width, as it is drawn.
pub fn pixel_aspect(calibration: Option<&Calibration>) -> f64 {
    let aspect = calibration.map_or(1.0, |calibration| calibration.y / calibration.x);
    let unevenness = aspect.max(1.0 / aspect);
    if (1.0 + LEAST_UNEVENNESS..MOST_ASPECT).contains(&unevenness) { aspect } else { 1.0 }
}

/// The largest number up to `most` that is 1, 2 or 5 times a power of ten.
pub fn round_number(most: f64) -> f64 {
    let power = 10f64.powf(most.log10().floor());
    [5.0 * power, 2.0 * power].into_iter().find(|number| *number <= most).unwrap_or(power)
}
