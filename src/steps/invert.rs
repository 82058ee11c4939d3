use super::pointwise::Formula;
use super::{Declaration, Parts};

pub static INVERT: Declaration = Declaration {
    name: "invert",
    help: "Makes a negative: low + high - x.",
    parameters: &[],
    examples: &[""],
    bind: |_, input| {
        let (low, high) = input.low_and_high()?;
        Ok(Parts::of(Formula::Reflect { low: low as f32, high: high as f32 }.over(input.size)))
    },
};
