//! One 3 x 3 layer of a network. As an operation of its own, it is tiled and checked like any other.

use super::kernels::kernel_file;
use super::{Accuracy, Kernels, Operation, Schedule, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};

/// No value inside a trained network comes near this many times the image's largest.
const MOST_GROWTH: f64 = 1e4;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Reads the image, as differences from the pixel, so that a flat image gives zeros.
    First,
    /// Negative sums become zero.
    Rectified,
    /// The second source is added.
    Added,
    /// Its four channels are added to the image, the second source, as each pixel's four quarters.
    Last,
}

pub struct Layer {
    role: Role,
    size: Size,
    inputs: usize,
    outputs: usize,
    /// By input, then row and column of the tap, then output.
    weights: &'static [f32],
    gain: f64,
}

impl Layer {
    pub fn new(role: Role, size: Size, inputs: usize, weights: &'static [f32]) -> Self {
        let outputs = weights.len() / (9 * inputs);
        let reach = |output: usize| weights[output..].iter().step_by(outputs).map(|weight| weight.abs()).sum::<f32>();
        let gain = 1.0 + 2.0 * f64::from((0..outputs).map(reach).fold(0.0, f32::max));
        Self { role, size, inputs, outputs, weights, gain }
    }

    /// The pixels of the input under this part of the output.
    fn pixels(&self, output: Rect) -> Rect {
        let (across, down) = if self.role == Role::Last { (2, 2) } else { (1, self.outputs) };
        let shrink = |range: std::ops::Range<usize>, by: usize| range.start / by..range.end.div_ceil(by);
        Rect::new(shrink(output.columns(), across), shrink(output.rows(), down))
    }

    /// One output channel's weighted sums, along row `y` of `pixels`.
    fn sums(&self, input: &Patch, pixels: Rect, y: usize, output: usize) -> Vec<f64> {
        let mut sums = vec![0.0; pixels.width];
        let mut add = |weight: f64, values: &[f64]| {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += weight * value;
            }
        };
        let left = pixels.x as isize - 1;
        let centre = y as isize;
        for (index, weights) in self.weights.chunks(3 * self.outputs).enumerate() {
            let channel = index / 3;
            let row = centre + index as isize % 3 - 1;
            let weight = |dx: usize| f64::from(weights[dx * self.outputs + output]);
            if self.role == Role::First {
                let difference = |x: isize, dx: usize| input.at(x + dx as isize, row) - input.at(x + 1, centre);
                let differences = |dx| (left..).take(pixels.width).map(|x| difference(x, dx)).collect::<Vec<_>>();
                for dx in 0..3 {
                    add(weight(dx), &differences(dx));
                }
            } else if (0..self.size.height as isize).contains(&row) {
                let values = input.row_in_zeros(row as usize * self.inputs + channel, left, pixels.width + 2);
                for dx in 0..3 {
                    add(weight(dx), &values[dx..]);
                }
            }
        }
        sums
    }

    /// How many channels a block keeps in registers.
    fn share(&self, schedule: &Schedule) -> usize {
        schedule.pick(16, schedule.register_lanes / 2).min(self.outputs)
    }
}

impl Operation for Layer {
    fn placement(&self, input: Extent) -> Placement {
        let scale = if self.role == Role::Last { 2 } else { 1 };
        let to = Size::new(scale * self.size.width, scale * self.size.height);
        Placement::stretched(input.with_page_size(self.size), input.with_page_size(to))
    }

    fn features(&self) -> usize {
        if self.role == Role::Last { 1 } else { self.outputs }
    }

    fn needs(&self, input: usize, output: Region) -> Region {
        let pixels = self.pixels(output.rect());
        match (input, self.role) {
            (0, _) => {
                let around = pixels.grown(1, self.size);
                output.with_rect(Rect { y: around.y * self.inputs, height: around.height * self.inputs, ..around })
            }
            (_, Role::Last) => output.with_rect(pixels),
            _ => output,
        }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let inputs: Vec<&Patch> = inputs.iter().map(|input| input.page(page)).collect();
        let pixels = self.pixels(output);
        Patch::from_rows(output, |row| {
            let second = |x: usize, y: usize| inputs[1].at(x as isize, y as isize);
            if self.role == Role::Last {
                let halves = [0, 1].map(|half| self.sums(inputs[0], pixels, row / 2, 2 * (row % 2) + half));
                return output.columns().map(|x| second(x / 2, row / 2) + halves[x % 2][x / 2 - pixels.x]).collect();
            }
            let sums = self.sums(inputs[0], pixels, row / self.outputs, row % self.outputs);
            let finish = |(x, sum): (usize, f64)| match self.role {
                Role::Rectified => sum.max(0.0),
                Role::Added => sum + second(x, row),
                _ => sum,
            };
            output.columns().zip(sums).map(finish).collect()
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: self.gain }
    }

    fn growth(&self) -> f64 {
        if self.role == Role::First { MOST_GROWTH } else { 1.0 }
    }

    fn work_per_pixel(&self) -> f64 {
        9.0 * self.inputs as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("stencil.h"), kernel_file!("network_layer.cl")];
        Kernels::new(&files, schedule.pick([4, 1], [16, 1]), schedule.group([32, 4]))
            .define("RADIUS", 1)
            .define("SHARE", self.share(schedule))
            .define_if(self.role == Role::First, "FIRST")
            .define_if(self.role == Role::Last, "LAST")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let pixels = self.pixels(tile.target.rect());
        let source = tile.source.rect();
        let share = self.share(tile.schedule);
        let area = [pixels.width, pixels.height, pixels.x - source.x, pixels.y - source.y / self.inputs];
        let of_share = |first: usize| self.weights.chunks(self.outputs).flat_map(move |tap| &tap[first..][..share]);
        // A GPU keeps a launch's weights in local memory, which has room for one share.
        let per_launch = tile.schedule.pick(share, self.outputs);
        for first in (0..self.outputs).step_by(per_launch) {
            let weights: Vec<f32> = (first..first + per_launch).step_by(share).flat_map(of_share).copied().collect();
            let channels = [self.inputs, self.outputs, first, first + per_launch];
            let arguments = [
                Argument::int4(area),
                Argument::int4(channels),
                tile.table(&weights),
                Argument::Local { bytes: tile.schedule.pick(size_of_val(&*weights), 16) },
            ];
            tile.launch("network_layer", tile.groups_over(pixels.size()), &arguments);
        }
    }
}
