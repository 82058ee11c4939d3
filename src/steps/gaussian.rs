use std::f64::consts::PI;

use super::across_pages::AcrossPages;
use super::axis_weights::{AxisWeights, Taps};
use super::page_axes::{Lengths, t_of_filter, z_of_filter};
use super::separable::Separable;
use super::square_fold::Fold;
use super::{Declaration, Domain, Parameter, Parts, Purpose, Value, Values};
use crate::picture::Size;

pub static GAUSSIAN: Declaration = Declaration {
    name: "gaussian",
    title: "Gaussian blur",
    purpose: Purpose::Noise,
    help: "Blurs with a Gaussian, cut off at a radius of floor(4 sigma + 0.5).",
    parameters: &[
        Parameter::new(
            "sigma",
            "The Gaussian's standard deviation, in pixels. With z or t, it may be 0.",
            Domain::real(0.0..=250.0, 0.3..=50.0),
            Value::Number(1.0),
        )
        .in_units("px"),
        z_of_filter(SIGMA_ALONG_PAGES),
        t_of_filter(SIGMA_ALONG_PAGES),
    ],
    examples: &["sigma=2", "sigma=1,z=0.8,t=0.5"],
    bind: |step, input| {
        let lengths = Lengths::of_sigma(step, input)?;
        let mut parts = Parts::default();
        // The pages are combined first, so that only those of the result are blurred in the plane.
        for &(axis, sigma) in &lengths.along_pages {
            parts =
                parts.then(AcrossPages { axis, weights: bell(input.info.extent.along(axis), sigma), fold: Fold::Mean });
        }
        if lengths.in_plane > 0.0 {
            parts = parts.then(blur(input.size, lengths.in_plane));
        }
        let averaged = lengths.pixel_count(|sigma| (2.0 * PI.sqrt() * sigma).max(1.0));
        Ok(lengths.bind(parts).with_values(Values::Averaged(averaged)))
    },
};

const SIGMA_ALONG_PAGES: Domain = Domain::real(0.0..=250.0, 0.0..=10.0);

pub const SIGMA_DOMAIN: Domain = Domain::real(0.01..=250.0, 0.3..=50.0);

pub const SIGMA: Parameter =
    Parameter::new("sigma", "The Gaussian's standard deviation, in pixels.", SIGMA_DOMAIN, Value::Number(1.0))
        .in_units("px");

pub fn blur(size: Size, sigma: f64) -> Separable {
    Separable::new(bell(size.width, sigma), bell(size.height, sigma))
}

fn bell(length: usize, sigma: f64) -> AxisWeights {
    let radius = (4.0 * sigma + 0.5) as isize;
    let weights: Vec<f64> = (-radius..=radius).map(|offset| (-0.5 * (offset as f64 / sigma).powi(2)).exp()).collect();
    AxisWeights::new(length, length, |_| Taps::normalised(-radius, weights.clone()))
}
