use super::median::{Median, RADIUS};
use super::pointwise::Formula;
use super::window::WindowFilter;
use super::{Declaration, Domain, Parameter, Parts, Value};

pub static REMOVE_OUTLIERS: Declaration = Declaration {
    name: "remove-outliers",
    help: "Removes hot and dead pixels: one that is far from the median of its square becomes that. Others stay untouched.",
    parameters: &[
        RADIUS,
        Parameter {
            name: "sigmas",
            help: "How far is far, in units of the noise.",
            domain: Domain::real(0.0..=1e6, 1.0..=50.0),
            default: Value::Number(5.0),
        },
    ],
    examples: &["sigmas=1"],
    bind: |step, input| {
        let limit = input.given_or_noise(None, step.number("sigmas"))? as f32;
        let medians = Parts::of(Median { radius: step.count("radius") }.over(input.size));
        Ok(medians.then_with(Parts::INPUT, Formula::Outlier { limit }.over(input.size)))
    },
};
