//! What `clahe` gathers from its whole input: for each region, the new bin of each bin. The host's way defines them.

use std::sync::{RwLock, RwLockReadGuard};

use rayon::prelude::*;

use super::TileLaunches;
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::{Bins, Plane, Rect, Sample, SampleType, Size, nearest_whole, with_sample};

/// A region's rows lie far apart. Reading so many pixels before counting them lets the waits for memory overlap.
const BATCH: usize = 4096;
/// With fewer, adding up a thread's counts would take as long as counting.
const LEAST_PIXELS_PER_THREAD: usize = 1 << 19;

/// The length of the kernel's `Batch`.
const COUNTS_AT_ONCE: usize = 16;

pub struct Tables {
    /// Along each side.
    pub regions: usize,
    pub region: Size,
    pub bins: Bins,
    /// What a bin may hold.
    most: u32,
    on_host: RwLock<OnHost>,
}

pub struct OnHost {
    /// A row for each region.
    pub plane: Plane,
    is_gathered: Vec<bool>,
}

impl Tables {
    pub fn new(size: Size, regions: usize, bins: Bins, clip: f64) -> Result<Self> {
        // Unless both sides divide evenly, OpenCV pads both, by reflection.
        let padding = usize::from(!(size.width.is_multiple_of(regions) && size.height.is_multiple_of(regions)));
        let region = Size::new(size.width / regions + padding, size.height / regions + padding);
        if u32::try_from(region.area()).is_err() {
            return Err(Error::Failed(format!(
                "clahe's regions of {region} pixels are too large to count; use more tiles."
            )));
        }
        let most =
            if clip > 0.0 { ((clip * region.area() as f64 / bins.count as f64) as u32).max(1) } else { u32::MAX };
        let plane = Plane::new(Size::new(bins.count, regions * regions), SampleType::U16)?;
        let on_host = RwLock::new(OnHost { plane, is_gathered: vec![false; regions * regions] });
        Ok(Self { regions, region, bins, most, on_host })
    }

    pub fn on_host(&self) -> RwLockReadGuard<'_, OnHost> {
        self.on_host.read().unwrap()
    }

    /// Fills in the regions that are wanted, by column and row, and still missing.
    pub fn gather(&self, input: &Plane, is_wanted: impl Fn(usize, usize) -> bool) {
        let OnHost { plane, is_gathered } = &mut *self.on_host.write().unwrap();
        let mut missing = Vec::new();
        for (index, table) in plane.samples_mut::<u16>().chunks_exact_mut(self.bins.count).enumerate() {
            let (column, row) = (index % self.regions, index / self.regions);
            if is_wanted(column, row) && !std::mem::replace(&mut is_gathered[index], true) {
                let rect = Rect { x: column * self.region.width, y: row * self.region.height, ..self.region.whole() };
                missing.push((rect, table));
            }
        }
        let threads = rayon::current_num_threads().div_ceil(missing.len().max(1));
        let parts = threads.min(self.region.area().div_ceil(LEAST_PIXELS_PER_THREAD));
        missing.into_par_iter().for_each(|(rect, table)| {
            let row = |part: usize| rect.y + rect.height * part / parts;
            let counts = (0..parts).into_par_iter().map(|part| {
                let part = Rect::new(rect.columns(), row(part)..row(part + 1));
                with_sample!(input.sample_type(), T => count::<T>(input, part, self.bins))
            });
            let counts = counts.reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
            self.fill(table, counts.expect("a region has a part"));
        });
    }

    fn bins_per_pixel(&self) -> f32 {
        (self.bins.count - 1) as f32 / self.region.area() as f32
    }

    /// What passes the limit is spread over all bins.
    fn fill(&self, table: &mut [u16], mut counts: Vec<u32>) {
        let (most, length, bins_per_pixel) = (self.most, counts.len(), self.bins_per_pixel());
        counts.iter_mut().for_each(|count| *count = most.min(*count));
        let excess = self.region.area() - counts.iter().sum::<u32>() as usize;
        let (each, rest) = ((excess / length) as u32, excess % length);
        counts.iter_mut().step_by(length / rest.max(1)).take(rest).for_each(|count| *count += 1);
        let mut below = 0;
        for (entry, count) in table.iter_mut().zip(counts) {
            below += count + each;
            *entry = nearest_whole(below as f32 * bins_per_pixel);
        }
    }

    /// For `kernels/clahe_tables.cl`, on a tile that holds the whole input. Returns the device's tables.
    pub fn launch(&self, tile: &mut TileLaunches, levels: [Argument; 2]) -> Argument {
        let (schedule, all_regions, count) = (tile.schedule, self.regions * self.regions, self.bins.count);
        let padded_count = count.next_multiple_of(COUNTS_AT_ONCE);
        // Smaller slices would read the pixels more often, and larger ones leave fewer groups on a unit.
        let slices = padded_count.div_ceil(schedule.local_bytes.min(32 << 10) / size_of::<u32>());
        let slice = padded_count.div_ceil(slices);
        let parts = (16 * schedule.units / (all_regions * slices)).min(self.region.height / 32).max(1);
        let layout = [self.region.width, self.region.height, self.regions, parts].map(|number| number as i32);
        let (layout, counts) =
            (Argument::Int4(layout), tile.scratch(all_regions * parts * padded_count * size_of::<u32>()));
        let tables = tile.scratch(all_regions * count * size_of::<u16>());

        let (slice, own_counts) = (Argument::Int(slice as i32), Argument::Local { bytes: slice * size_of::<u32>() });
        tile.launch(
            "count_bins",
            [slices, all_regions * parts],
            &[layout, counts, levels[0], levels[1], slice, own_counts],
        );
        let (most, bins_per_pixel) = (Argument::Int(self.most.cast_signed()), Argument::Float(self.bins_per_pixel()));
        tile.launch("fill_tables", [all_regions, 1], &[layout, counts, levels[0], most, bins_per_pixel, tables]);
        tables
    }
}

/// Beyond the image, pixels are reflected.
fn count<T: Sample>(plane: &Plane, rect: Rect, bins: Bins) -> Vec<u32> {
    let reflected = |index: usize, length: usize| {
        let period = (2 * length - 2).max(1);
        (index % period).min(period - index % period)
    };
    let (Size { width, height }, mut counts, mut batch) = (plane.size(), vec![0; bins.count], Vec::new());
    let (start, end) = (rect.x.min(width), rect.columns().end.min(width));
    for y in rect.rows() {
        let row = &plane.samples::<T>()[reflected(y, height) * width..][..width];
        let beyond = (rect.x.max(width)..rect.columns().end).map(|x| &row[reflected(x, width)]);
        batch.extend(row[start..end].iter().chain(beyond).map(move |&sample| bins.index_of(sample)));
        if batch.len() >= BATCH || y + 1 == rect.rows().end {
            let counts = counts.as_mut_slice();
            batch.drain(..).for_each(|bin| counts[usize::from(bin)] += 1);
        }
    }
    counts
}
