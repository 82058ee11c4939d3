use rayon::prelude::*;

use super::{Rect, SampleType, with_sample};

/// Waking other threads costs more than the small patches that check a device.
const LEAST_PIXELS_PER_THREAD: usize = 4096;

/// A rectangle of an image in f64: what the references read and write.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    rect: Rect,
    values: Vec<f64>,
}

impl Patch {
    pub fn new(rect: Rect, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), rect.area());
        Self { rect, values }
    }

    /// How many rows or pages, of so many pixels each, are worth a thread of their own.
    pub(super) fn least_per_thread(pixels: usize) -> usize {
        LEAST_PIXELS_PER_THREAD.div_ceil(pixels)
    }

    /// `value` gets the image's own coordinates.
    pub fn from_fn(rect: Rect, value: impl Fn(isize, isize) -> f64 + Sync) -> Self {
        let mut values = vec![0.0; rect.area()];
        let rows = values.par_chunks_exact_mut(rect.width).zip(rect.rows());
        rows.with_min_len(Self::least_per_thread(rect.width)).for_each(|(row, y)| {
            for (slot, x) in row.iter_mut().zip(rect.columns()) {
                *slot = value(x as isize, y as isize);
            }
        });
        Self { rect, values }
    }

    pub fn from_rows(rect: Rect, row: impl Fn(usize) -> Vec<f64> + Send + Sync) -> Self {
        let rows = rect.rows().into_par_iter().with_min_len(Self::least_per_thread(rect.width));
        Self::new(rect, rows.map(row).collect::<Vec<_>>().concat())
    }

    pub fn from_bytes(rect: Rect, sample_type: SampleType, bytes: &[u8]) -> Self {
        let values = with_sample!(sample_type, T => {
            bytes.chunks_exact(size_of::<T>()).map(|sample| bytemuck::pod_read_unaligned::<T>(sample).into()).collect()
        });
        Self::new(rect, values)
    }

    pub fn rect(&self) -> Rect {
        self.rect
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Past its border, a patch repeats the edge pixel.
    pub fn at(&self, x: isize, y: isize) -> f64 {
        let column = (x - self.rect.x as isize).clamp(0, self.rect.width as isize - 1) as usize;
        let row = (y - self.rect.y as isize).clamp(0, self.rect.height as isize - 1) as usize;
        self.values[row * self.rect.width + column]
    }

    /// `length` values of row `y` from column `x` on, with zeros past the patch's sides.
    pub fn row_in_zeros(&self, y: usize, x: isize, length: usize) -> Vec<f64> {
        let row = &self.values[(y - self.rect.y) * self.rect.width..];
        let first = x - self.rect.x as isize;
        let mut values = vec![0.0; (-first).max(0) as usize];
        values.extend(&row[first.max(0) as usize..self.rect.width.min((first + length as isize) as usize)]);
        values.resize(length, 0.0);
        values
    }

    /// The same values, with the first at (x, y).
    pub fn moved_to(self, x: usize, y: usize) -> Self {
        Self { rect: Rect { x, y, ..self.rect }, ..self }
    }

    /// A value that the type cannot hold stays as it is, to be counted when it is clipped at the end.
    pub fn rounded_to(mut self, sample_type: SampleType) -> Self {
        for value in &mut self.values {
            if !sample_type.clips(*value) {
                *value = sample_type.nearest(*value);
            }
        }
        self
    }

    /// Takes the values of a part of it.
    pub(super) fn paste(&mut self, part: &Self) {
        for (y, values) in part.rect.rows().zip(part.values.chunks_exact(part.rect.width)) {
            let start = (y - self.rect.y) * self.rect.width + part.rect.x - self.rect.x;
            self.values[start..][..values.len()].copy_from_slice(values);
        }
    }
}
