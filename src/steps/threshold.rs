use rayon::prelude::*;

use super::pointwise::Formula;
use super::{Declaration, Domain, Parameter, Parts, Value};
use crate::picture::{Bins, Plane, with_sample};

pub static THRESHOLD: Declaration = Declaration {
    name: "threshold",
    help: "Makes two levels: high where x is above the level, and else low.",
    parameters: &[Parameter {
        name: "level",
        help: "Auto is Otsu's level.",
        domain: Domain::LEVEL,
        default: Value::Auto,
    }],
    examples: &[""],
    bind: |step, input| {
        let (low, high) = input.low_and_high()?;
        let level = match step.number_unless_auto("level") {
            Some(level) => level,
            None => otsu(input.pixels()?),
        };
        Ok(Parts::of(Formula::Threshold { level: level as f32, low: low as f32, high: high as f32 }.over(input.size)))
    },
};

/// The level that leaves the most variance between the two sides.
fn otsu(plane: &Plane) -> f64 {
    let bins = Bins::new(plane.sample_type(), plane.summary().range());
    let counts = with_sample!(plane.sample_type(), T => {
        let count = |samples: &[T]| {
            let mut counts = vec![0.0; bins.count];
            samples.iter().for_each(|&sample| counts[usize::from(bins.index_of(sample))] += 1.0);
            counts
        };
        plane.samples::<T>().par_chunks(plane.size().area().div_ceil(rayon::current_num_threads()).max(1 << 18)).map(count).reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
    });
    let counts: Vec<f64> = counts.expect("a plane is never empty");
    let (total, total_moment) =
        (counts.iter().sum::<f64>(), counts.iter().zip(0..).map(|(count, bin)| count * f64::from(bin)).sum::<f64>());
    let (mut below, mut moment, mut best) = (0.0, 0.0, (0.0, 0));
    for (count, bin) in counts.iter().zip(0..) {
        (below, moment) = (below + count, moment + count * f64::from(bin));
        let variance = (total_moment * below - moment * total).powi(2) / (below * (total - below));
        if below < total && variance > best.0 {
            best = (variance, bin);
        }
    }
    // A float's bin is a range of values, all of which belong below.
    let bins_below = f64::from(best.1 + i32::from(!plane.sample_type().is_integer()));
    f64::from(bins.low) + bins_below / f64::from(bins.per_value)
}
