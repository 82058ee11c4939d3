//! What several steps derive from the statistics of their input.

use super::page_axes::has_slices_or_frames;
use super::{Domain, Parameter, Scope, Step, Value};
use crate::error::Result;
use crate::picture::{Histogram, Noise, NoiseModel, RoughHistogram, SampleType};
use crate::source::Statistics;

/// Of the values that are summed in f32.
const ROUNDING_OF_SUMS: f64 = 1e-5;

pub const SCOPE: Parameter = Parameter::new(
    "scope",
    "Statistics come from all the slices and frames of a channel, or from each page alone.",
    Domain::Choice(&["channel", "page"]),
    Value::Choice("channel"),
)
.only_if(has_slices_or_frames)
.optional();

impl Step {
    pub(super) fn scope(&self) -> Scope {
        if self.choice(SCOPE.name) == "page" { Scope::Page } else { Scope::Channel }
    }
}

/// The least and the greatest value outside padding that is not extreme.
pub fn ordinary_range(statistics: &Statistics) -> Result<(f64, f64)> {
    let (least, most) = statistics.range()?;
    let rough = statistics.reduce::<RoughHistogram>()?;
    if !rough.has_padding && !rough.is_extreme(least) && !rough.is_extreme(most) {
        return Ok((least, most));
    }
    let histogram = statistics.reduce::<Histogram>()?;
    let Some((sampled_least, sampled_most)) = histogram.ordinary_range() else { return Ok((least, most)) };
    // A sample can miss the true ends, so those are kept where they are ordinary.
    let end = |exact: f64, sampled: f64| if rough.has_padding || histogram.is_extreme(exact) { sampled } else { exact };
    Ok((end(least, sampled_least), end(most, sampled_most)))
}

/// Where no noise is seen, it is a count, or a thousandth of the range of an image that holds no counts.
pub fn noise(statistics: &Statistics, result_type: SampleType) -> Result<NoiseModel> {
    let noise = statistics.reduce::<Noise>()?;
    let model = match noise.model() {
        Some(model) => model,
        None if result_type.is_integer() || noise.looks_counted() => NoiseModel::even(1.0),
        None => {
            let (least, most) = ordinary_range(statistics)?;
            // A blank page has no range, but the rounding of its mean must not pass for a signal.
            NoiseModel::even(if most > least { (most - least) / 1000.0 } else { ROUNDING_OF_SUMS * most.abs() })
        }
    };
    Ok(NoiseModel { deviation: model.deviation.clamp(1e-30, 1e37), ..model })
}
