//! What `clahe` gathers from a whole page: for each region, the new bin of each bin. The host's way defines them.

use std::sync::{Arc, RwLock, RwLockReadGuard};

use rayon::prelude::*;

use super::TileLaunches;
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::{Bins, Plane, Rect, Sample, SampleType, Size, nearest_whole, with_sample};

/// A region's rows lie far apart. Reading so many pixels before counting them lets the waits for memory overlap.
const BATCH: usize = 4096;
/// With fewer, adding up a thread's counts would take as long as counting.
const LEAST_PIXELS_PER_THREAD: usize = 1 << 19;

/// With more bins, a limit that counts whole pixels would be far from what `clip` asks for.
pub const LEAST_LIMIT: f64 = 4.0;

/// The length of the kernel's `Batch`.
const COUNTS_AT_ONCE: usize = 16;

pub struct Tables {
    page: Arc<Plane>,
    /// The regions cover this part of the page, which lies within its padding.
    pub inside: Rect,
    /// Along each side.
    pub regions: usize,
    pub region: Size,
    pub bins: Bins,
    /// How many pixels a bin may hold.
    limit: f64,
    on_host: RwLock<OnHost>,
}

pub struct OnHost {
    /// A row for each region.
    pub plane: Plane,
    is_gathered: Vec<bool>,
}

impl Tables {
    pub fn new(page: Arc<Plane>, inside: Rect, regions: usize, bins: Bins, clip: f64) -> Result<Self> {
        let size = inside.size();
        // Unless both sides divide evenly, OpenCV pads both, by reflection.
        let padding = usize::from(!(size.width.is_multiple_of(regions) && size.height.is_multiple_of(regions)));
        let region = Size::new(size.width / regions + padding, size.height / regions + padding);
        if u32::try_from(region.area()).is_err() {
            return Err(Error::Failed(format!(
                "clahe's regions of {region} pixels are too large to count; use more tiles."
            )));
        }
        let limit = if clip > 0.0 { clip * region.area() as f64 / bins.count as f64 } else { f64::INFINITY };
        let plane = Plane::new(Size::new(bins.count, regions * regions), SampleType::U16)?;
        let on_host = RwLock::new(OnHost { plane, is_gathered: vec![false; regions * regions] });
        Ok(Self { page, inside, regions, region, bins, limit, on_host })
    }

    /// Whether `launch` can make them. It knows neither padding nor groups of bins.
    pub fn suit_a_device(&self) -> bool {
        self.inside == self.page.size().whole() && !self.needs_groups()
    }

    /// A small region of a deep image has far more bins than pixels. To let each bin keep a whole pixel, as OpenCV does,
    /// would be to set no limit at all.
    fn needs_groups(&self) -> bool {
        self.limit < 1.0
    }

    pub fn on_host(&self) -> RwLockReadGuard<'_, OnHost> {
        self.on_host.read().unwrap()
    }

    /// Fills in those tables of a rectangle of regions that are still absent.
    pub fn gather(&self, wanted: Rect) {
        let mut absent = Vec::new();
        for row in wanted.rows() {
            let indices = wanted.columns().map(|column| row * self.regions + column);
            absent.extend(indices.filter(|&index| !self.on_host().is_gathered[index]));
        }
        let threads = rayon::current_num_threads().div_ceil(absent.len().max(1));
        let parts = threads.min(self.region.area().div_ceil(LEAST_PIXELS_PER_THREAD));
        // The lock is taken only to store a table, because a thread that waits for others may take up their work.
        absent.into_par_iter().for_each(|index| {
            let counts = self.count_region(index, parts);
            let table = if self.needs_groups() { self.table_of_groups(&counts) } else { self.table_of(counts) };
            let OnHost { plane, is_gathered } = &mut *self.on_host.write().unwrap();
            plane.samples_mut::<u16>()[index * table.len()..][..table.len()].copy_from_slice(&table);
            is_gathered[index] = true;
        });
    }

    /// How many pixels of a region are in each bin, counted in so many parts side by side.
    fn count_region(&self, index: usize, parts: usize) -> Vec<u32> {
        let Size { width, height } = self.region;
        let left = index % self.regions * width;
        let top_of = |part: usize| index / self.regions * height + height * part / parts;
        let counts = (0..parts).into_par_iter().map(|part| {
            let rect = Rect::new(left..left + width, top_of(part)..top_of(part + 1));
            with_sample!(self.page.sample_type(), T => count::<T>(&self.page, self.inside, rect, self.bins))
        });
        counts.reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect()).expect("a region has a part")
    }

    fn bins_per_pixel(&self) -> f32 {
        (self.bins.count - 1) as f32 / self.region.area() as f32
    }

    /// What passes the limit is spread over all bins.
    fn table_of(&self, mut counts: Vec<u32>) -> Vec<u16> {
        for count in &mut counts {
            *count = (self.limit as u32).min(*count);
        }
        let excess = self.region.area() - counts.iter().sum::<u32>() as usize;
        let each = (excess / self.bins.count) as u32;
        let rest = excess % self.bins.count;
        for count in counts.iter_mut().step_by(self.bins.count / rest.max(1)).take(rest) {
            *count += 1;
        }
        let bins_per_pixel = self.bins_per_pixel();
        let mut table = vec![0; self.bins.count];
        let mut below = 0;
        for (entry, count) in table.iter_mut().zip(counts) {
            below += count + each;
            *entry = nearest_whole(below as f32 * bins_per_pixel);
        }
        table
    }

    /// The limit is on groups of neighbouring bins. What a group keeps is spread over its bins, and the rest over all.
    fn table_of_groups(&self, counts: &[u32]) -> Vec<u16> {
        let groups = counts.chunks((LEAST_LIMIT / self.limit).ceil() as usize);
        let kept_by = |group: &[u32]| f64::from(group.iter().sum::<u32>()).min(self.limit * group.len() as f64);
        let excess = self.region.area() as f64 - groups.clone().map(kept_by).sum::<f64>();
        let bins_per_pixel = self.bins_per_pixel();
        let mut table = Vec::with_capacity(counts.len());
        let mut below = 0.0;
        for group in groups {
            let each = kept_by(group) / group.len() as f64 + excess / counts.len() as f64;
            table.extend(
                (1..=group.len()).map(|bins| nearest_whole((below + each * bins as f64) as f32 * bins_per_pixel)),
            );
            below += each * group.len() as f64;
        }
        table
    }

    /// For `kernels/clahe_tables.cl`, on a tile that holds the whole page. Returns the device's tables.
    pub fn launch(&self, tile: &mut TileLaunches, last_bin: Argument, levels: Argument) -> Argument {
        let schedule = tile.schedule;
        let all_regions = self.regions * self.regions;
        let count = self.bins.count;
        let padded_count = count.next_multiple_of(COUNTS_AT_ONCE);
        // Smaller slices would read the pixels more often, and larger ones leave fewer groups on a unit.
        let slices = padded_count.div_ceil(schedule.local_bytes.min(32 << 10) / size_of::<u32>());
        let slice = padded_count.div_ceil(slices);
        let parts = (16 * schedule.units / (all_regions * slices)).min(self.region.height / 32).max(1);
        let layout = Argument::int4([self.region.width, self.region.height, self.regions, parts]);
        let counts = tile.scratch(all_regions * parts * padded_count * size_of::<u32>());
        let tables = tile.scratch(all_regions * count * size_of::<u16>());

        let own_counts = Argument::Local { bytes: slice * size_of::<u32>() };
        let arguments = [layout, counts, last_bin, levels, Argument::int(slice), own_counts];
        tile.launch_page_by_page("count_bins", [slices, all_regions * parts], &arguments);
        let most = Argument::Int((self.limit as u32).cast_signed());
        let arguments = [layout, counts, last_bin, most, Argument::Float(self.bins_per_pixel()), tables];
        tile.launch_page_by_page("fill_tables", [all_regions, 1], &arguments);
        tables
    }
}

/// `rect` counts from the corner of `image`, beyond which pixels are reflected.
fn count<T: Sample>(plane: &Plane, image: Rect, rect: Rect, bins: Bins) -> Vec<u32> {
    let reflected = |index: usize, length: usize| {
        let period = (2 * length - 2).max(1);
        (index % period).min(period - index % period)
    };
    let Size { width, height } = image.size();
    let inside = rect.x.min(width)..rect.columns().end.min(width);
    let mut counts = vec![0; bins.count];
    let mut batch = Vec::new();
    for y in rect.rows() {
        let row = &plane.samples::<T>()[(image.y + reflected(y, height)) * plane.size().width..][image.columns()];
        let beyond = (rect.x.max(width)..rect.columns().end).map(|x| &row[reflected(x, width)]);
        batch.extend(row[inside.clone()].iter().chain(beyond).map(move |&sample| bins.index_of(sample)));
        if batch.len() >= BATCH || y + 1 == rect.rows().end {
            let counts = counts.as_mut_slice();
            for &bin in &batch {
                counts[usize::from(bin)] += 1;
            }
            batch.clear();
        }
    }
    counts
}
