use super::pointwise::Formula;
use super::statistics::SCOPE;
use super::{Binding, Declaration, Domain, Input, Measured, Parameter, Parts, Purpose, Step, Value, Values};
use crate::error::{Error, Result};
use crate::picture::{Histogram, SampleType};

pub static LEVELS: Declaration = Declaration {
    name: "levels",
    title: "Levels",
    purpose: Purpose::Brightness,
    help: "Stretches the contrast: maps black..white onto 0..255 for u8, 0..65535 for u16, 0..32767 for i16 \
        and 0..1 for f32, with the exponent 1 / gamma.",
    parameters: &[
        Parameter::new("black", "The value that becomes 0. Auto is the 0.1 percentile.", Domain::LEVEL, Value::Auto),
        Parameter::new(
            "white",
            "The value that becomes the greatest. Auto is the 99.9 percentile.",
            Domain::LEVEL,
            Value::Auto,
        ),
        Parameter::new(
            "gamma",
            "Above 1, it brightens the middle tones.",
            Domain::real(0.1..=10.0, 0.2..=5.0),
            Value::Number(1.0),
        ),
        SCOPE,
    ],
    examples: &["gamma=2.2"],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let result_type = input.info.sample_type;
    let gamma = step.number("gamma");
    let black = step.number_unless_auto("black");
    let white = step.number_unless_auto("white");
    let binding = match (black, white) {
        (Some(black), Some(white)) if black >= white => {
            return Err(Error::Usage(format!("levels needs black below white, not {black} and {white}.")));
        }
        (Some(black), Some(white)) => Binding::new(stretch(black, white, gamma, result_type)),
        _ => Binding::new(Measured::new(step.scope(), move |statistics| {
            let (least, most) = match statistics.reduce::<Histogram>()?.bulk() {
                Some(bulk) => bulk,
                None => statistics.range()?,
            };
            let black = black.unwrap_or_else(|| statistics.choose("black", least));
            let white = white.unwrap_or_else(|| statistics.choose("white", most));
            Ok(stretch(black, white, gamma, result_type))
        })),
    };
    Ok(binding.with_new_range().with_values(Values::Remapped))
}

fn stretch(black: f64, white: f64, gamma: f64, result_type: SampleType) -> Parts {
    let black = black as f32;
    // With no room between them, everything above black is white.
    let per_value = (1.0 / (white - f64::from(black)).max(1e-30)) as f32;
    let top = if result_type.is_integer() { result_type.limits().1 as f32 } else { 1.0 };
    Parts::of(Formula::Fraction { black, per_value, exponent: 1.0 / gamma as f32, top })
}
