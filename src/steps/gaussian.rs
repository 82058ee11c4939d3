use super::axis_weights::{AxisWeights, Taps};
use super::separable::Separable;
use super::{Binding, Declaration, Domain, Parameter, Parts, Value};
use crate::picture::Size;

pub static GAUSSIAN: Declaration = Declaration {
    name: "gaussian",
    help: "Blurs with a Gaussian, cut off at a radius of floor(4 sigma + 0.5).",
    parameters: &[SIGMA],
    examples: &["sigma=2"],
    bind: |step, input| Ok(Binding::new(Parts::of(blur(input.size, step.number("sigma"))))),
};

pub const SIGMA_DOMAIN: Domain = Domain::real(0.01..=250.0, 0.3..=50.0);

pub const SIGMA: Parameter =
    Parameter::new("sigma", "The Gaussian's standard deviation, in pixels.", SIGMA_DOMAIN, Value::Number(1.0));

pub fn blur(size: Size, sigma: f64) -> Separable {
    let radius = (4.0 * sigma + 0.5) as isize;
    let bell: Vec<f64> = (-radius..=radius).map(|offset| (-0.5 * (offset as f64 / sigma).powi(2)).exp()).collect();
    let axis = |length| AxisWeights::new(length, length, |_| Taps::normalised(-radius, bell.clone()));
    Separable::new(axis(size.width), axis(size.height))
}
