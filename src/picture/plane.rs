use std::ops::Range;

use rayon::prelude::*;

use super::shared_memory::SharedMemory;
use super::{MemoryHandle, Patch, Rect, Sample, SampleType, Size, require_memory, with_sample};
use crate::error::{Error, Result};

/// Far above any real image, and low enough that a row's byte count fits a kernel's `int`.
const LONGEST_SIDE: usize = 1 << 24;

/// One page of typed pixels, row after row, in memory that a worker can share.
pub struct Plane {
    size: Size,
    sample_type: SampleType,
    memory: SharedMemory,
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
        Ok(Self { size, sample_type, memory })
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
            for (x, sample) in row.iter_mut().enumerate() {
                *sample = T::nearest(value(x, y));
            }
        }));
        Ok(plane)
    }

    /// Each pixel is the nearest value of the new type to `map` of the old pixel.
    pub fn mapped(&self, sample_type: SampleType, map: impl Fn(f64) -> f64 + Sync) -> Result<Self> {
        with_sample!(self.sample_type, T => {
            let samples = self.samples::<T>();
            Self::from_fn(self.size, sample_type, |x, y| map(samples[y * self.size.width + x].into()))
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

    /// Fills `floats` from a row, starting at this pixel.
    pub fn copy_floats(&self, x: usize, y: usize, floats: &mut [f32]) {
        fn copy<T: Copy + Into<f32>>(samples: &[T], floats: &mut [f32]) {
            for (float, &sample) in floats.iter_mut().zip(samples) {
                *float = sample.into();
            }
        }
        with_sample!(self.sample_type, T => copy(&self.samples::<T>()[y * self.size.width + x..], floats));
    }

    pub fn floats_of_rows(&self, rows: Range<usize>) -> Result<Self> {
        let mut floats = Self::new(Size::new(self.size.width, rows.len()), SampleType::F32)?;
        floats.par_rows_mut::<f32>().for_each(|(y, row)| self.copy_floats(0, rows.start + y, row));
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
            rows.with_min_len(Patch::least_per_thread(rect.width)).map(|((_, row), values)| {
                for (sample, &value) in row[rect.columns()].iter_mut().zip(values) {
                    *sample = T::nearest(value);
                }
                values.iter().filter(|&&value| T::TYPE.clips(value)).count() as u64
            })
            .sum()
        })
    }
}

fn describe(size: Size, sample_type: SampleType) -> String {
    format!("An image of {size} {sample_type} pixels")
}
