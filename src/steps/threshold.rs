use rayon::slice::ParallelSliceMut;

use super::pointwise::Formula;
use super::statistics::SCOPE;
use super::{Binding, Declaration, Domain, Input, Measured, Parameter, Parts, Step, Value};
use crate::error::Result;
use crate::picture::{Histogram, SampleType};

pub static THRESHOLD: Declaration = Declaration {
    name: "threshold",
    help: "Makes a mask: 255 where x is above the level, and else 0. Gives u8.",
    parameters: &[Parameter::new("level", "Auto is Otsu's level.", Domain::LEVEL, Value::Auto), SCOPE],
    examples: &[""],
    bind,
};

fn bind(step: &Step, _: &Input) -> Result<Binding> {
    let mask = |level: f64| Parts::of(Formula::Threshold { level: level as f32, low: 0.0, high: 255.0 });
    let binding = match step.number_unless_auto("level") {
        Some(level) => Binding::new(mask(level)),
        None => Binding::new(Measured::new(step.scope(), move |statistics| {
            Ok(mask(statistics.choose("level", otsu(&*statistics.reduce::<Histogram>()?))))
        })),
    };
    Ok(binding.giving(SampleType::U8).with_new_range())
}

/// The level that leaves the most variance between the two sides.
fn otsu(histogram: &Histogram) -> f64 {
    let mut values = histogram.values().to_vec();
    values.par_sort_unstable_by(f32::total_cmp);
    let total_count = values.len() as f64;
    let total_sum: f64 = values.iter().copied().map(f64::from).sum();
    let mut count_below = 0.0;
    let mut sum_below = 0.0;
    let mut best_variance = 0.0;
    let mut best_level = values.first().copied().unwrap_or(0.0);
    for equal in values.chunk_by(|a, b| a == b) {
        count_below += equal.len() as f64;
        sum_below += equal.len() as f64 * f64::from(equal[0]);
        let count_above = total_count - count_below;
        let variance = (total_sum * count_below - sum_below * total_count).powi(2) / (count_below * count_above);
        if count_above > 0.0 && variance > best_variance {
            best_variance = variance;
            best_level = equal[0];
        }
    }
    best_level.into()
}
