use rayon::prelude::*;

use super::{Plane, SampleType, with_sample};
use crate::error::Result;

/// The standard deviation of Gaussian noise over its median magnitude.
const DEVIATION_PER_MEDIAN: f64 = 1.4826;

/// From the median of `|x - median 3 x 3|`. Where that is zero, it is a count, or a thousandth of a float's range.
pub fn noise_level(plane: &Plane) -> Result<f64> {
    let mut residuals = Plane::new(plane.size(), SampleType::F32)?;
    let (width, last_row) = (plane.size().width, plane.size().height - 1);
    residuals.par_rows_mut::<f32>().for_each(|(y, residuals)| {
        let rows = [y.saturating_sub(1), y, last_row.min(y + 1)].map(|y| {
            with_sample!(plane.sample_type(), T => {
                let row = &plane.samples::<T>()[y * width..][..width];
                [&row[..1], row, &row[width - 1..]].concat().into_iter().map(|sample| f64::from(sample) as f32).collect::<Vec<f32>>()
            })
        });
        let column = |x: usize| sorted([rows[0][x], rows[1][x], rows[2][x]]);
        for (x, residual) in residuals.iter_mut().enumerate() {
            let [a, b, c] = [column(x), column(x + 1), column(x + 2)];
            let median = sorted([sorted([a[0], b[0], c[0]])[2], sorted([a[1], b[1], c[1]])[1], sorted([a[2], b[2], c[2]])[0]])[1];
            *residual = (rows[1][x + 1] - median).abs();
        }
    });
    // Floats that are not negative sort as their bits do.
    let level = DEVIATION_PER_MEDIAN * f64::from(f32::from_bits(median(bytemuck::cast_slice(residuals.bytes()))));
    let (least, most) = plane.summary().range();
    let stand_in = if plane.sample_type().is_integer() { 1.0 } else { (most - least) / 1000.0 };
    Ok(if level > 0.0 { level } else { stand_in }.clamp(1e-30, 1e37))
}

/// Counts by one field of bits after another, highest first, which all cores can do at once.
fn median(numbers: &[u32]) -> u32 {
    const FIELD_BITS: u32 = 11;
    let (mut found, mut rank) = (0u64, numbers.len() / 2);
    for shift in [2 * FIELD_BITS, FIELD_BITS, 0] {
        let count = |numbers: &[u32]| {
            // The last takes the numbers whose higher fields differ.
            let mut counts = vec![0; (1 << FIELD_BITS) + 1];
            for &number in numbers {
                counts[((u64::from(number >> shift) ^ found << FIELD_BITS) as usize).min(1 << FIELD_BITS)] += 1;
            }
            counts
        };
        let parts: Vec<Vec<usize>> = numbers.par_chunks(1 << 17).map(count).collect();
        let mut totals = (0..).map(|field| parts.iter().map(|counts| counts[field]).sum::<usize>());
        let field = totals.position(|total| rank.checked_sub(total).map(|rest| rank = rest).is_none());
        found = found << FIELD_BITS | field.expect("the rank is below the count") as u64;
    }
    found as u32
}

fn sorted([a, b, c]: [f32; 3]) -> [f32; 3] {
    let order = |a: f32, b: f32| (if a < b { a } else { b }, if a > b { a } else { b });
    let (low, high) = order(a, b);
    let (middle, high) = order(high, c);
    let (low, middle) = order(low, middle);
    [low, middle, high]
}
