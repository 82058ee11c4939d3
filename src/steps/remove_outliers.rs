use super::median::{Median, RADIUS};
use super::pointwise::Formula;
use super::statistics::{SCOPE, noise};
use super::window::WindowFilter;
use super::{Binding, Declaration, Domain, Measured, Operand, Parameter, Parts, Value};

pub static REMOVE_OUTLIERS: Declaration = Declaration {
    name: "remove-outliers",
    help: "Removes hot and dead pixels: one that is far from the median of its square becomes that. Others stay untouched.",
    parameters: &[
        RADIUS,
        Parameter::new(
            "sigmas",
            "How far is far, in units of the noise.",
            Domain::real(0.0..=1e6, 1.0..=50.0),
            Value::Number(5.0),
        ),
        SCOPE,
    ],
    examples: &["sigmas=1"],
    bind: |step, input| {
        let size = input.size;
        let sample_type = input.sample_type;
        let radius = step.count("radius");
        let sigmas = step.number("sigmas");
        let measured = Measured::new(step.scope(), move |statistics| {
            let limit = (sigmas * noise(statistics, sample_type)?) as f32;
            Ok(Parts::of(Median { radius }.over(size)).then_with(Operand::Input, Formula::Outlier { limit }))
        });
        Ok(Binding::new(measured.exact()))
    },
};
