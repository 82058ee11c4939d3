use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::missing::fill_missing;
use super::noise::noise_level;
use super::shared_memory::SharedMemory;
use super::{MemoryHandle, Patch, Rect, Sample, SampleType, Size, Summary, require_memory, with_sample};
use crate::error::{Error, Result};

/// Far above any real image, and low enough that a row's byte count fits a kernel's `int`.
const LONGEST_SIDE: usize = 1 << 24;

/// One page of typed pixels, row after row, in memory that a worker can share.
pub struct Plane {
    size: Size,
    sample_type: SampleType,
    memory: SharedMemory,
    summary: OnceLock<Summary>,
    /// These two are slow to find, and a preview asks again at every change.
    noise: OnceLock<f64>,
    filled: OnceLock<Arc<Plane>>,
}

impl Plane {
    /// The pixels are arbitrary until written.
    pub fn new(size: Size, sample_type: SampleType) -> Result<Self> {
        Self::check_size(size)?;
        Self::of_any_size(size, sample_type)
    }

    /// For many pages one below the other, which may pass the limit on a side.
    pub(super) fn of_any_size(size: Size, sample_type: SampleType) -> Result<Self> {
        let bytes = size.area().saturating_mul(sample_type.bytes());
        let memory = SharedMemory::new(bytes, || describe(size, sample_type))?;
        let (summary, noise, filled) = Default::default();
        Ok(Self { size, sample_type, memory, summary, noise, filled })
    }

    pub fn check_room(size: Size, sample_type: SampleType) -> Result<()> {
        require_memory((size.area() * sample_type.bytes()) as u64, || describe(size, sample_type))
    }

    pub fn check_size(size: Size) -> Result<()> {
        if [size.width, size.height].iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
            return Ok(());
        }
        Err(Error::Failed(format!("An image of {size} pixels is outside the limit of 1 to {LONGEST_SIDE} a side.")))
    }

    /// Each pixel is the nearest value of the type to `value(x, y)`.
    pub fn from_fn(size: Size, sample_type: SampleType, value: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self> {
        let mut plane = Self::new(size, sample_type)?;
        with_sample!(sample_type, T => plane.par_rows_mut::<T>().for_each(|(y, row)| {
            row.iter_mut().enumerate().for_each(|(x, sample)| *sample = T::nearest(value(x, y)));
        }));
        Ok(plane)
    }

    /// Each pixel is the nearest value of the new type to `map` of the old pixel.
    pub fn mapped(&self, sample_type: SampleType, map: impl Fn(f64) -> f64 + Sync) -> Result<Self> {
        with_sample!(self.sample_type, T => {
            let (samples, width) = (self.samples::<T>(), self.size.width);
            Self::from_fn(self.size, sample_type, |x, y| map(samples[y * width + x].into()))
        })
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    pub fn handle(&self) -> MemoryHandle {
        self.memory.handle()
    }

    pub fn bytes(&self) -> &[u8] {
        self.memory.bytes()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        (self.summary, self.noise, self.filled) = Default::default();
        self.memory.bytes_mut()
    }

    pub fn samples<T: Sample>(&self) -> &[T] {
        assert_eq!(T::TYPE, self.sample_type);
        bytemuck::cast_slice(self.bytes())
    }

    pub fn samples_mut<T: Sample>(&mut self) -> &mut [T] {
        assert_eq!(T::TYPE, self.sample_type);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    pub fn par_rows_mut<T: Sample>(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [T])> {
        let width = self.size.width;
        self.samples_mut().par_chunks_exact_mut(width).enumerate()
    }

    pub fn value(&self, x: usize, y: usize) -> f64 {
        with_sample!(self.sample_type, T => self.samples::<T>()[y * self.size.width + x].into())
    }

    pub fn summary(&self) -> Summary {
        *self.summary.get_or_init(|| with_sample!(self.sample_type, T => Summary::of(self.samples::<T>())))
    }

    pub fn noise(&self) -> Result<f64> {
        kept(&self.noise, || noise_level(self))
    }

    /// A copy with its missing pixels filled, if it has any.
    pub fn filled(&self) -> Result<Option<Arc<Self>>> {
        let has_missing = !self.sample_type.is_integer() && self.summary().missing > 0;
        has_missing.then(|| kept(&self.filled, || fill_missing(self).map(Arc::new))).transpose()
    }

    pub fn floats_of_rows(&self, rows: Range<usize>) -> Result<Self> {
        let mut floats = Self::new(Size::new(self.size.width, rows.len()), SampleType::F32)?;
        with_sample!(self.sample_type, T => floats.par_rows_mut::<f32>().for_each(|(y, row)| {
            let samples = &self.samples::<T>()[(rows.start + y) * self.size.width..];
            row.iter_mut().zip(samples).for_each(|(float, &sample)| *float = f64::from(sample) as f32);
        }));
        Ok(floats)
    }

    pub fn patch(&self, rect: Rect) -> Patch {
        let mut values = Vec::with_capacity(rect.area());
        with_sample!(self.sample_type, T => {
            for row in self.samples::<T>().chunks_exact(self.size.width).skip(rect.y).take(rect.height) {
                values.extend(row[rect.columns()].iter().map(|&sample| f64::from(sample)));
            }
        });
        Patch::new(rect, values)
    }

    /// Rounds the patch into its place, and returns how many of its values were clipped.
    pub fn write_patch(&mut self, patch: &Patch) -> u64 {
        let rect = patch.rect();
        with_sample!(self.sample_type, T => {
            let rows = self.par_rows_mut::<T>().skip(rect.y).zip(patch.values().par_chunks_exact(rect.width));
            rows.map(|((_, row), values)| {
                row[rect.columns()].iter_mut().zip(values).for_each(|(sample, &value)| *sample = T::nearest(value));
                values.iter().filter(|&&value| T::TYPE.clips(value)).count() as u64
            })
            .sum()
        })
    }
}

fn describe(size: Size, sample_type: SampleType) -> String {
    format!("An image of {size} {sample_type} pixels")
}

fn kept<T: Clone>(slot: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<T> {
    let value = slot.get().cloned().map_or_else(find, Ok)?;
    Ok(slot.get_or_init(|| value).clone())
}
