use super::pointwise::Formula;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Step, Value};
use crate::error::Error;
use crate::picture::Histogram;

pub static LEVELS: Declaration = Declaration {
    name: "levels",
    help: "Stretches the contrast: maps black..white onto low..high, with the exponent 1 / gamma.",
    parameters: &[
        Parameter {
            name: "black",
            help: "The value that becomes low. Auto is the 0.1 percentile.",
            domain: Domain::LEVEL,
            default: Value::Auto,
        },
        Parameter {
            name: "white",
            help: "The value that becomes high. Auto is the 99.9 percentile.",
            domain: Domain::LEVEL,
            default: Value::Auto,
        },
        Parameter {
            name: "gamma",
            help: "Above 1, it brightens the middle tones.",
            domain: Domain::real(0.1..=10.0, 0.2..=5.0),
            default: Value::Number(1.0),
        },
    ],
    examples: &["gamma=2.2"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Binding {
    let (low, high) = input.low_and_high()?;
    let (black, white) = match ["black", "white"].map(|key| step.number_unless_auto(key)) {
        [Some(black), Some(white)] if black >= white => {
            return Err(Error::Usage(format!("levels needs black below white, not {black} and {white}.")).into());
        }
        [Some(black), Some(white)] => (black, white),
        [black, white] => {
            let pixels = input.pixels()?;
            let (least, most) = Histogram::of(pixels).bulk().unwrap_or((low, high));
            (black.unwrap_or(least), white.unwrap_or(most))
        }
    };
    // With no room between them, everything above black is white.
    let (black, exponent) = (black as f32, 1.0 / step.number("gamma") as f32);
    let per_value = (1.0 / (white - f64::from(black)).max(1e-30)) as f32;
    let onto_range = Formula::Affine { factor: (high - low).min(f32::MAX.into()) as f32, offset: low as f32 };
    Ok(Parts::of(Formula::Fraction { black, per_value, exponent }.over(input.size)).then(onto_range.over(input.size)))
}
