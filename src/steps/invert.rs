use super::pointwise::Formula;
use super::statistics::{SCOPE, low_and_high};
use super::{Binding, Declaration, Measured, Parts};

pub static INVERT: Declaration = Declaration {
    name: "invert",
    help: "Makes a negative: low + high - x.",
    parameters: &[SCOPE],
    examples: &[""],
    bind: |step, input| {
        let result_type = input.info.sample_type;
        Ok(Binding::new(Measured::new(step.scope(), move |statistics| {
            let (low, high) = low_and_high(statistics, result_type)?;
            Ok(Parts::of(Formula::Reflect { low: low as f32, high: high as f32 }))
        })))
    },
};
