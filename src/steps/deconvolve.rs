use super::gaussian::{SIGMA, blur};
use super::pointwise::Formula;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Step, Value};

pub static DECONVOLVE: Declaration = Declaration {
    name: "deconvolve",
    help: "Undoes a Gaussian blur by Richardson-Lucy, starting from the image. \
        An image with negative values is raised to start at 0, and lowered again after. Gives f32.",
    parameters: &[
        SIGMA,
        Parameter {
            name: "iterations",
            help: "More give sharper detail, and more noise.",
            domain: Domain::whole(1.0..=200.0, 1.0..=30.0),
            default: Value::Number(10.0),
        },
    ],
    examples: &["sigma=0.7,iterations=2"],
    bind,
};

/// Of the image's range. It keeps black areas from dividing by zero.
const LEAST_DIVISOR: f64 = 1e-12;

fn bind(step: &Step, input: &Input) -> Binding {
    let (size, spread) = (input.size, || blur(input.size, step.number("sigma")));
    let (low, high) = input.low_and_high()?;
    let (offset, floor) = (low.min(0.0) as f32, (LEAST_DIVISOR * (high - low.min(0.0))).max(1e-30) as f32);
    let mut parts = Parts::of(Formula::Affine { factor: 1.0, offset: -offset }.over(size));
    let observed = parts.latest();
    for _ in 0..step.count("iterations") {
        let estimate = parts.latest();
        parts = parts.then(spread()).then_with(observed, Formula::Ratio { floor }.over(size));
        parts = parts.then(spread()).then_with(estimate, Formula::Product.over(size));
    }
    Ok(parts.then(Formula::Affine { factor: 1.0, offset }.over(size)).giving_float())
}
