//! How an image that is written is cut into chunks, and halved from level to level.
//!
//! A level's chunks are half as high as those of the level before it. So a band of rows makes whole chunks at every
//! level, and no process needs another's pixels.

use rayon::prelude::*;

use crate::picture::{Axis, Extent, Info, Sample, Size, with_sample};

const CHUNK_SIDE: usize = 1024;
/// The last level is the first that fits into a square of this side.
const LAST_SIDE: usize = 256;

#[derive(Clone, Copy)]
pub struct LevelShape {
    pub extent: Extent,
    pub chunk: Extent,
}

pub fn levels_of(extent: Extent) -> Vec<LevelShape> {
    let mut size = extent.page_size();
    let mut chunk = Extent::ONE.with(Axis::Y, size.height.min(CHUNK_SIDE));
    // Small pages share a chunk, or there would be a file for each.
    let mut room = (CHUNK_SIDE * CHUNK_SIDE / size.area()).max(1);
    for axis in [Axis::Z, Axis::T] {
        let length = extent.along(axis);
        chunk = chunk.with(axis, length.div_ceil(length.div_ceil(room)));
        room /= chunk.along(axis);
    }
    let mut levels = Vec::new();
    loop {
        chunk = chunk.with(Axis::X, size.width.min(CHUNK_SIDE));
        levels.push(LevelShape { extent: extent.with_page_size(size), chunk });
        if size.width.max(size.height) <= LAST_SIDE || 1 << levels.len() > CHUNK_SIDE {
            return levels;
        }
        size = half_of(size);
        chunk = chunk.with(Axis::Y, chunk.along(Axis::Y).div_ceil(2));
    }
}

pub fn half_of(size: Size) -> Size {
    Size::new(size.width.div_ceil(2), size.height.div_ceil(2))
}

/// Each pixel is the mean of those of its four that are not missing. Of flags, it is the first.
pub fn halve(bytes: &[u8], size: Size, info: &Info) -> Vec<u8> {
    let marker = info.metadata.missing_marker.map(|marker| marker.value);
    with_sample!(info.sample_type, T => match marker {
        _ if info.metadata.holds_flags => halve_by(bytes, size, |[first, ..]: [T; 4]| first),
        None if info.sample_type.is_integer() => halve_by(bytes, size, mean_of_all::<T>),
        _ => halve_by(bytes, size, |four: [T; 4]| mean_of_present(four, marker)),
    })
}

fn mean_of_all<T: Sample>(four: [T; 4]) -> T {
    T::nearest(0.25 * ((four[0].into() + four[1].into()) + (four[2].into() + four[3].into())))
}

fn mean_of_present<T: Sample>(four: [T; 4], marker: Option<f64>) -> T {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in four.map(Into::into) {
        let is_present = value.is_finite() && Some(value) != marker;
        sum += if is_present { value } else { 0.0 };
        count += f64::from(is_present);
    }
    if count == 0.0 { four[0] } else { T::nearest(sum / count) }
}

/// At an odd edge, the last row or column stands for two.
fn halve_by<T: Sample>(bytes: &[u8], size: Size, combine: impl Fn([T; 4]) -> T + Sync) -> Vec<u8> {
    const LEAST_PIXELS_PER_THREAD: usize = 1 << 16;
    let sample = |bytes: &[u8]| bytemuck::pod_read_unaligned::<T>(&bytes[..size_of::<T>()]);
    let half = half_of(size);
    let row_bytes = size.width * size_of::<T>();
    let mut halved = vec![0; half.area() * size_of::<T>()];
    let rows = halved.par_chunks_exact_mut(half.width * size_of::<T>()).zip(bytes.par_chunks(2 * row_bytes));
    rows.with_min_len(LEAST_PIXELS_PER_THREAD.div_ceil(size.width)).for_each(|(row, both)| {
        let upper = &both[..row_bytes];
        let lower = &both[both.len() - row_bytes..];
        let pairs = upper.chunks_exact(2 * size_of::<T>()).zip(lower.chunks_exact(2 * size_of::<T>()));
        for (target, (above, below)) in row.chunks_exact_mut(size_of::<T>()).zip(pairs) {
            let four =
                [sample(above), sample(&above[size_of::<T>()..]), sample(below), sample(&below[size_of::<T>()..])];
            target.copy_from_slice(bytemuck::bytes_of(&combine(four)));
        }
        if size.width % 2 == 1 {
            let [above, below] = [upper, lower].map(|row| sample(&row[row_bytes - size_of::<T>()..]));
            let last = row.len() - size_of::<T>();
            row[last..].copy_from_slice(bytemuck::bytes_of(&combine([above, above, below, below])));
        }
    });
    halved
}
