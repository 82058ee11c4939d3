use super::gaussian::{SIGMA, blur};
use super::pointwise::Formula;
use super::statistics::{SCOPE, low_and_high};
use super::{Binding, Declaration, Domain, Input, Measured, Parameter, Parts, Step, Value};
use crate::error::Result;
use crate::picture::Size;

pub static DECONVOLVE: Declaration = Declaration {
    name: "deconvolve",
    help: "Undoes a Gaussian blur by Richardson-Lucy, starting from the image. \
        An image with negative values is raised to start at 0, and lowered again after. Gives f32.",
    parameters: &[
        SIGMA,
        Parameter::new(
            "iterations",
            "More give sharper detail, and more noise.",
            Domain::whole(1.0..=200.0, 1.0..=30.0),
            Value::Number(10.0),
        ),
        SCOPE,
    ],
    examples: &["sigma=0.7,iterations=2"],
    bind,
};

/// Of the image's range. It keeps black areas from dividing by zero.
const LEAST_DIVISOR: f64 = 1e-12;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = input.size;
    let result_type = input.info.sample_type;
    let sigma = step.number("sigma");
    let iterations = step.count("iterations");
    let measured = Measured::new(step.scope(), move |statistics| {
        Ok(richardson_lucy(size, sigma, iterations, low_and_high(statistics, result_type)?))
    });
    Ok(Binding::new(measured).giving_other_quantity())
}

fn richardson_lucy(size: Size, sigma: f64, iterations: usize, (low, high): (f64, f64)) -> Parts {
    let offset = low.min(0.0) as f32;
    let floor = (LEAST_DIVISOR * (high - low.min(0.0))).max(1e-30) as f32;
    let mut parts = Parts::of(Formula::Affine { factor: 1.0, offset: -offset });
    let observed = parts.latest();
    for _ in 0..iterations {
        let estimate = parts.latest();
        parts = parts.then(blur(size, sigma)).then_with(observed, Formula::Ratio { floor });
        parts = parts.then(blur(size, sigma)).then_with(estimate, Formula::Product);
    }
    parts.then(Formula::Affine { factor: 1.0, offset })
}
