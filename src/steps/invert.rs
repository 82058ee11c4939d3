use super::pointwise::Formula;
use super::statistics::{SCOPE, ordinary_range};
use super::{Binding, Declaration, Measured, Parts, Purpose, Values};
use crate::error::Result;
use crate::picture::SampleType;
use crate::source::Statistics;

pub static INVERT: Declaration = Declaration {
    name: "invert",
    title: "Invert",
    purpose: Purpose::Brightness,
    help: "Makes a negative: low + high - x. Those are the least and the greatest value, or 0 and 255 for u8.",
    parameters: &[SCOPE],
    examples: &[""],
    bind: |step, input| {
        let result_type = input.info.sample_type;
        let measured = Measured::new(step.scope(), move |statistics| {
            let (low, high) = low_and_high(statistics, result_type)?;
            Ok(Parts::of(Formula::Reflect { low: low as f32, high: high as f32 }))
        });
        Ok(Binding::new(measured).with_values(Values::Remapped))
    },
};

/// Adding an end that is further out than so many times the ordinary range would cost floats over ten of their bits.
const MOST_RANGES: f64 = 1024.0;

/// The true ends keep every value within its type, so that inverting twice gives the image back.
fn low_and_high(statistics: &Statistics, result_type: SampleType) -> Result<(f64, f64)> {
    if result_type == SampleType::U8 {
        return Ok(SampleType::U8.limits());
    }
    let (least, most) = statistics.range()?;
    if result_type.is_integer() {
        return Ok((least, most));
    }
    let (low, high) = ordinary_range(statistics)?;
    let is_swamped = most - least > MOST_RANGES * (high - low).max(high.abs());
    Ok(if is_swamped { (low, high) } else { (least, most) })
}
