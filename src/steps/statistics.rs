//! What several steps derive from the statistics of their input.

use super::{Domain, Parameter, Scope, Step, Value};
use crate::error::Result;
use crate::picture::{Noise, SampleType};
use crate::source::Statistics;

pub const SCOPE: Parameter = Parameter::new(
    "scope",
    "Statistics come from all the slices and frames of a channel, or from each page alone.",
    Domain::Choice(&["channel", "page"]),
    Value::Choice("channel"),
)
.optional();

impl Step {
    pub(super) fn scope(&self) -> Scope {
        if self.choice(SCOPE.name) == "page" { Scope::Page } else { Scope::Channel }
    }
}

/// The least and the greatest value, or those of the type for an 8-bit image.
pub fn low_and_high(statistics: &Statistics, result_type: SampleType) -> Result<(f64, f64)> {
    if result_type == SampleType::U8 { Ok(SampleType::U8.limits()) } else { statistics.range() }
}

/// The noise's standard deviation. Where none is seen, it is a count, or a thousandth of a float image's range.
pub fn noise(statistics: &Statistics, sample_type: SampleType) -> Result<f64> {
    let level = match statistics.reduce::<Noise>()?.level() {
        Some(level) => level,
        None if sample_type.is_integer() => 1.0,
        None => {
            let (least, most) = statistics.range()?;
            (most - least) / 1000.0
        }
    };
    Ok(level.clamp(1e-30, 1e37))
}
