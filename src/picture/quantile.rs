/// The value that this fraction of the values is below. There is at least one.
pub fn quantile<T: Copy + Into<f64>>(mut values: Vec<T>, fraction: f64) -> T {
    let rank = ((values.len() - 1) as f64 * fraction).round() as usize;
    *values.select_nth_unstable_by(rank, |&first, &second| first.into().total_cmp(&second.into())).1
}

/// The standard deviation of Gaussian noise over its median magnitude.
pub const DEVIATION_PER_MEDIAN: f64 = 1.4826;
