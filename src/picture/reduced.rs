use rayon::prelude::*;

use super::{Plane, Rect, Size, with_sample};

/// The means of the squares of side `factor` that cover `rect`, over their pixels that are not missing.
pub fn reduced(plane: &Plane, rect: Rect, factor: usize) -> (Size, Vec<f32>) {
    let size = Size::new(rect.width.div_ceil(factor), rect.height.div_ceil(factor));
    let mut means = vec![0.0; size.area()];
    with_sample!(plane.sample_type(), T => {
        let (samples, width) = (plane.samples::<T>(), plane.size().width);
        means.par_chunks_exact_mut(size.width).enumerate().for_each(|(index, means)| {
            let (mut sums, mut counts) = (vec![0.0; rect.width], vec![0.0; rect.width]);
            for y in rect.rows().skip(index * factor).take(factor) {
                for ((sum, count), &sample) in sums.iter_mut().zip(&mut counts).zip(&samples[y * width..][rect.columns()]) {
                    let value = f64::from(sample);
                    *sum += if value.is_finite() { value } else { 0.0 };
                    *count += f64::from(value.is_finite());
                }
            }
            for (mean, (sums, counts)) in means.iter_mut().zip(sums.chunks(factor).zip(counts.chunks(factor))) {
                *mean = (sums.iter().sum::<f64>() / counts.iter().sum::<f64>()) as f32;
            }
        });
    });
    (size, means)
}
