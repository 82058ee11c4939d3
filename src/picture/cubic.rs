//! Cubic interpolation between pixels.

/// Mitchell and Netravali's family, up to a distance of 2. With b = 0 it is Keys's cubic for a = -c.
pub fn cubic(distance: f64, b: f64, c: f64) -> f64 {
    if distance < 1.0 { near(distance, b, c) } else { far(distance, b, c) }
}

/// For the four pixels around a place that is this fraction of the way from the second to the third, by Keys's cubic.
#[inline]
pub fn cubic_weights(fraction: f64) -> [f64; 4] {
    let (b, c) = (0.0, 0.5);
    [far(1.0 + fraction, b, c), near(fraction, b, c), near(1.0 - fraction, b, c), far(2.0 - fraction, b, c)]
}

#[inline]
fn near(distance: f64, b: f64, c: f64) -> f64 {
    ((2.0 - 1.5 * b - c) * distance + (2.0 * b + c - 3.0)) * distance * distance + (1.0 - b / 3.0)
}

#[inline]
fn far(distance: f64, b: f64, c: f64) -> f64 {
    (2.0 - distance).powi(2) * (b / 3.0 + c - (b / 6.0 + c) * distance)
}
