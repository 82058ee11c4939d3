//! What is under the pointer.

use super::widgets::exact;
use crate::app::state::State;
use crate::figure::brief;
use crate::formats::Sky;

pub fn at_pointer(state: &State) -> Option<String> {
    let input = state.input.as_ref()?;
    let point = state.measuring.pointer?;
    let planes = state.measured_planes();
    let [x, y] = planes.first()?.0.pixel_at(point)?;
    let channel = if input.channels.len() > 1 { format!("channel {}: ", input.position.c + 1) } else { String::new() };
    let side = if state.has_steps() { "before" } else { "value" };
    let mut text = format!("x {x}, y {y}   {channel}{side} {}", exact(planes[0].0.value(x, y)));
    if let Some((plane, frame)) = planes.get(1)
        && let Some([x, y]) = plane.pixel_at(frame.map(point))
    {
        text += &format!(
            ", {} {}",
            if state.difference.is_some() { "difference" } else { "after" },
            exact(plane.value(x, y))
        );
    }
    if let Some(sky) = &input.sky {
        text.extend(on_the_sky(sky, x, y));
    } else if let Some(pixel) = state.calibration().filter(|pixel| pixel.unit != "deg") {
        // Offsets in degrees would be taken for coordinates on the sky.
        let [left, top] = input.info().metadata.origin.unwrap_or_default();
        text += &format!(
            "   at {}, {} {}",
            brief((x as f64 - left) * pixel.x),
            brief((y as f64 - top) * pixel.y),
            pixel.unit
        );
    }
    Some(text)
}

fn on_the_sky(sky: &Sky, x: usize, y: usize) -> Option<String> {
    let [longitude, latitude] = sky.position(x as f64, y as f64)?;
    if sky.is_galactic {
        return Some(format!("   l {longitude:.5}°, b {latitude:+.5}°"));
    }
    // Rounding comes first, so that 59.999 seconds carry into the minutes.
    let hundredths = (longitude / 15.0 * 360_000.0).round() as u64 % (24 * 360_000);
    let tenths = (latitude.abs() * 36_000.0).round() as u64;
    Some(format!(
        "   RA {:02}:{:02}:{:05.2}, Dec {}{:02}:{:02}:{:04.1}",
        hundredths / 360_000,
        hundredths / 6000 % 60,
        (hundredths % 6000) as f64 / 100.0,
        if latitude < 0.0 { '-' } else { '+' },
        tenths / 36_000,
        tenths / 600 % 60,
        (tenths % 600) as f64 / 10.0,
    ))
}
