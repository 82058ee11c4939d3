//! The ways in which a device can multiply a layer's weights. Each has a file `kernels/network_sums_*.h`.

use super::weights::Weights;
use crate::picture::Rect;
use crate::steps::kernels::kernel_file;
use crate::steps::{Kernels, Schedule, ScheduleKind};

/// The widest layer of any model.
const MOST_INPUTS: usize = 128;
/// How many outputs' products a CPU keeps before it transforms them back.
const BATCH: usize = 32;
/// The side of a tensor core's matrix of weights.
const MATRIX: usize = 16;
const WARP: usize = 32;

/// `share` is how many outputs are summed at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Sums {
    Direct { share: usize },
    Tensor { share: usize },
    Winograd { share: usize },
}

impl Sums {
    pub fn new(schedule: &Schedule, outputs: usize) -> Self {
        match schedule.kind {
            ScheduleKind::Cpu => Self::Winograd { share: schedule.register_lanes / 2 },
            ScheduleKind::Gpu if schedule.uses_tensor_cores => {
                Self::Tensor { share: outputs.next_multiple_of(MATRIX).min(2 * MATRIX) }
            }
            ScheduleKind::Gpu => Self::Direct { share: if outputs <= 4 { 4 } else { 16 } },
        }
    }

    pub fn kernels(self, schedule: &Schedule) -> Kernels {
        let (file, block, group, share) = match self {
            Self::Direct { share } => (kernel_file!("network_sums_direct.h"), [4, 1], schedule.group([32, 4]), share),
            Self::Tensor { share } => (kernel_file!("network_sums_tensor.h"), [4, 8], [WARP, 4], share),
            Self::Winograd { share } => (kernel_file!("network_sums_winograd.h"), [16, 2], [1, 1], share),
        };
        Kernels::new(&[kernel_file!("network_layer.cl"), file], block, group)
            .define("SHARE", share)
            .define("MOST_INPUTS", MOST_INPUTS)
            .define("BATCH", BATCH)
    }

    /// The work-groups for these pixels. On a GPU, those of a place's shares are adjacent, so that they share a cache.
    pub fn groups(self, kernels: &Kernels, pixels: Rect, outputs: usize) -> [usize; 2] {
        let (columns, rows, share) = match self {
            Self::Direct { share } => (kernels.lanes * kernels.group[0], kernels.group[1], share),
            Self::Tensor { share } => (WARP, kernels.rows, share),
            Self::Winograd { .. } => return [1, (pixels.y % 2 + pixels.height).div_ceil(2)],
        };
        [pixels.width.div_ceil(columns) * outputs.div_ceil(share), pixels.height.div_ceil(rows)]
    }

    pub fn arrange(self, weights: &Weights) -> Vec<u32> {
        match self {
            Self::Direct { share } => for_direct(weights, share),
            Self::Tensor { share } => for_tensor_cores(weights, share),
            Self::Winograd { share } => for_winograd(weights, share),
        }
    }
}

fn for_direct(weights: &Weights, share: usize) -> Vec<u32> {
    let mut table = Vec::new();
    for first in (0..weights.outputs).step_by(share) {
        for input in 0..weights.inputs {
            for tap in 0..9 {
                table
                    .extend((first..first + share).map(|output| weights.at(output, tap / 3, tap % 3, input).to_bits()));
            }
        }
    }
    table
}

fn for_tensor_cores(weights: &Weights, share: usize) -> Vec<u32> {
    let mut table = Vec::new();
    for first_of_share in (0..weights.outputs).step_by(share) {
        for first_input in (0..weights.inputs).step_by(MATRIX) {
            for tap in 0..9 {
                let half = |output: usize, input: usize| weights.at(output, tap % 3, tap / 3, input).to_bits() >> 16;
                let pair = |output: usize, input: usize| half(output, input) | half(output, input + 1) << 16;
                for first_output in (first_of_share..first_of_share + share).step_by(MATRIX) {
                    // The instruction gives each lane two rows of the matrix, and four of its columns.
                    for lane in 0..WARP {
                        let output = first_output + lane / 4;
                        let input = first_input + lane % 4 * 4;
                        table.extend([pair(output, input), pair(output + 8, input)]);
                        table.extend([pair(output, input + 2), pair(output + 8, input + 2)]);
                    }
                }
            }
        }
    }
    table
}

fn for_winograd(weights: &Weights, share: usize) -> Vec<u32> {
    let transform = |index: usize, tap: &dyn Fn(usize) -> f32| match index {
        0 => tap(0),
        1 => (tap(0) + tap(1) + tap(2)) / 2.0,
        2 => (tap(0) - tap(1) + tap(2)) / 2.0,
        _ => tap(2),
    };
    let mut table = Vec::new();
    for first_of_batch in (0..weights.outputs).step_by(BATCH) {
        for product in 0..16 {
            for first in (first_of_batch..weights.outputs.min(first_of_batch + BATCH)).step_by(share) {
                for input in 0..weights.inputs {
                    for output in first..first + share {
                        let of_row = |dy| transform(product % 4, &|dx| weights.at(output, dy, dx, input));
                        table.push(transform(product / 4, &of_row).to_bits());
                    }
                }
            }
        }
    }
    table
}
