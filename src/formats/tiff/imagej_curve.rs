//! The functions by which ImageJ calibrates an image's values.

use std::sync::Arc;

use crate::formats::meaning::Mapping;

/// `kind` is the description's `cf`, and the coefficients its `c0`, `c1` and so on. None if it is not known.
pub fn mapping(kind: u32, coefficients: &[f64]) -> Option<Mapping> {
    fn curve(function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Option<Mapping> {
        Some(Mapping::Curve(Arc::new(function)))
    }
    match (kind, coefficients) {
        (0, &[intercept, slope, ..]) => Some(Mapping::Linear { slope, intercept }),
        (1..=3, _) => {
            let terms = coefficients.get(..kind as usize + 2)?.to_vec();
            curve(move |x| terms.iter().rev().fold(0.0, |sum, term| sum * x + term))
        }
        (4, &[a, b, ..]) => curve(move |x| a * (b * x).exp()),
        (5, &[a, b, ..]) => curve(move |x| if x == 0.0 { 0.0 } else { a * x.powf(b) }),
        // ImageJ takes the logarithm of 0 to be -1000.
        (6, &[a, b, ..]) => curve(move |x| if x == 0.0 { -1000.0 * a } else { a * (b * x).ln() }),
        (7, &[a, b, c, d, ..]) => curve(move |x| d + (a - d) / (1.0 + (x / c).powf(b))),
        (9, &[a, b, c, ..]) => curve(move |x| a + b * (x - c).ln()),
        (10, &[a, b, c, d, ..]) => curve(move |x| if x <= a { 0.0 } else { c * ((x - a) / (d - x)).powf(1.0 / b) }),
        (11, &[a, b, c, ..]) => curve(move |x| a * (-b * x).exp() + c),
        (13, &[a, b, c, ..]) => curve(move |x| a * (1.0 - (-b * x).exp()) + c),
        _ => None,
    }
}
