//! The median of each pixel over the pages along one axis. It is the Rust side of `kernels/page_ranks.h`.

use super::kernels::kernel_file;
use super::{Kernels, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::Axis;

/// There is at least one value.
pub fn median(mut values: Vec<f32>) -> f32 {
    values.sort_unstable_by(f32::total_cmp);
    0.5 * values[(values.len() - 1) / 2] + 0.5 * values[values.len() / 2]
}

pub struct PageRanks {
    pub axis: Axis,
    /// Of the pages along it.
    pub count: usize,
}

impl PageRanks {
    fn block_and_group(schedule: &Schedule) -> ([usize; 2], [usize; 2]) {
        (schedule.pick([2, 1], [16, 1]), schedule.group([32, 1]))
    }

    /// The local memory that holds a group's values while they are ranked, if the device has that much.
    fn cache_bytes(&self, schedule: &Schedule) -> Option<usize> {
        let ([lanes, _], [items, _]) = Self::block_and_group(schedule);
        Some(self.count * lanes * items * size_of::<u32>()).filter(|&bytes| bytes <= schedule.local_bytes)
    }

    pub fn kernels(&self, schedule: &Schedule, files: &[&'static str]) -> Kernels {
        let (block, group) = Self::block_and_group(schedule);
        Kernels::new(&[&[kernel_file!("ranks.h"), kernel_file!("page_ranks.h")], files].concat(), block, group)
            .define_if(self.cache_bytes(schedule).is_some(), "CACHED")
    }

    /// What the kernels call the `RANK_PARAMETERS`.
    pub fn arguments(&self, tile: &TileLaunches) -> Vec<Argument> {
        // OpenCL takes no local memory of no size.
        let cache = Argument::Local { bytes: self.cache_bytes(tile.schedule).unwrap_or(64) };
        vec![Argument::int(self.count), Argument::Int(tile.source.stride(self.axis) as i32), cache]
    }
}
