//! Numbers, names and times as a reader wants them.

use crate::picture::{Axis, Info};

/// Up to this length, in seconds, a series is counted in seconds alone.
const SHORT_SERIES: f64 = 180.0;
const HOUR: u64 = 3600;

/// To four digits or so.
pub fn brief(value: f64) -> String {
    match value.abs() {
        0.0 | 1e3..1e7 => format!("{value:.0}"),
        1e-3..1e3 => format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string(),
        _ => format!("{value:.3e}"),
    }
}

/// It is cut in the middle, because names that begin alike differ at their ends.
pub fn shortened(name: &str, most_letters: usize) -> String {
    let count = name.chars().count();
    if count <= most_letters {
        return name.into();
    }
    let kept = most_letters.saturating_sub(1);
    let start: String = name.chars().take(kept / 2).collect();
    let end: String = name.chars().skip(count - kept.div_ceil(2)).collect();
    format!("{start}…{end}")
}

/// Where a page is along the slices or the frames, from the first. `interval` is in seconds.
pub(super) fn stamp(info: &Info, axis: Axis, place: usize, interval: Option<f64>) -> String {
    let calibration = info.metadata.calibration.as_ref();
    let spacing = calibration.and_then(|calibration| Some((calibration.z?, &calibration.unit)));
    let is_depth = axis == Axis::Z && !info.has_unnamed_axis();
    match (is_depth, spacing, interval) {
        (true, Some((spacing, unit)), _) => format!("z = {} {unit}", brief(spacing * place as f64)),
        (true, None, _) => format!("Slice {}", place + 1),
        (false, _, Some(interval)) => time(place, interval, info.extent.along(axis)),
        (false, _, None) => format!("Frame {}", place + 1),
    }
}

/// Every frame of a series has the same form, so that the stamp stands still in a movie.
fn time(frame: usize, interval: f64, frame_count: usize) -> String {
    let seconds = frame as f64 * interval;
    let duration = (frame_count - 1) as f64 * interval;
    if duration < SHORT_SERIES || interval < 1.0 {
        let decimals = if interval.fract() == 0.0 { 0.0 } else { (1.0 - interval.log10().floor()).clamp(1.0, 9.0) };
        return format!("{seconds:.*} s", decimals as usize);
    }
    let seconds = seconds.round() as u64;
    if duration >= HOUR as f64 && interval >= 60.0 {
        let minutes = (seconds + 30) / 60;
        return format!("{} h {:02} min", minutes / 60, minutes % 60);
    }
    format!("{} min {:02} s", seconds / 60, seconds % 60)
}
