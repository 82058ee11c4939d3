use std::ops::Range;

use super::features::Features;
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};
use crate::steps::kernels::kernel_file;
use crate::steps::{Accuracy, Kernels, Operation, Schedule, TileLaunches};

#[derive(Clone, Copy)]
pub enum Role {
    /// The mean of 2 by 2 pixels. An odd image repeats its edge.
    Halve,
    /// Each quarter of the features becomes a quarter of every pixel, and is added to the second source, of this size.
    Double { size: Size },
    /// Each feature, times the strength, is added to one copy of the pixel in the second source, which is the image.
    Add { scale: usize, strength: f64 },
    /// What `Add` takes from each pixel at a scale of 1, but zero on the border, so that a blur finds zeros outside.
    Taken { strength: f64 },
}

/// A part of a network that has no weights.
pub struct Joint {
    pub source: Features,
    pub role: Role,
}

impl Joint {
    pub fn target(&self) -> Features {
        let Features { size, count } = self.source;
        match self.role {
            Role::Halve => Features { size: Size::new(size.width.div_ceil(2), size.height.div_ceil(2)), count },
            Role::Double { size } => Features { size, count: count / 4 },
            Role::Add { scale, .. } => Features { size: Size::new(scale * size.width, scale * size.height), count: 1 },
            Role::Taken { .. } => Features { size, count: 1 },
        }
    }

    /// The source's places along one axis, of this length, under some of the target's.
    fn under(&self, range: Range<usize>, length: usize) -> Range<usize> {
        match self.role {
            Role::Halve => 2 * range.start..length.min(2 * range.end),
            Role::Double { .. } => range.start / 2..range.end.div_ceil(2),
            Role::Add { scale, .. } => range.start / scale..range.end.div_ceil(scale),
            Role::Taken { .. } => range,
        }
    }

    fn value(&self, inputs: &[&Patch], x: usize, row: usize) -> f64 {
        let Features { size, count } = self.source;
        let outputs = self.target().count;
        let y = row / outputs;
        let channel = row % outputs;
        let feature = |x: usize, y: usize, channel: usize| inputs[0].at(x as isize, (y * count + channel) as isize);
        let second = |x: usize, row: usize| inputs[1].at(x as isize, row as isize);
        let spread = |scale: usize| feature(x / scale, y / scale, (y % scale * scale + x % scale) * outputs + channel);
        match self.role {
            Role::Halve => {
                let across =
                    |y: usize| feature(2 * x, y, channel) + feature((2 * x + 1).min(size.width - 1), y, channel);
                (across(2 * y) + across((2 * y + 1).min(size.height - 1))) / 4.0
            }
            Role::Double { .. } => second(x, row) + spread(2),
            Role::Add { scale, strength } => second(x / scale, y / scale) + strength * spread(scale),
            Role::Taken { .. } if x == 0 || y == 0 || x + 1 == size.width || y + 1 == size.height => 0.0,
            Role::Taken { strength } => -strength * feature(x, y, 0),
        }
    }
}

impl Operation for Joint {
    fn placement(&self, input: Extent) -> Placement {
        self.source.placement(input, self.target().size)
    }

    fn features(&self) -> usize {
        self.target().count
    }

    fn needs(&self, input: usize, output: Region) -> Region {
        let pixels = self.target().pixels(output.rect());
        let size = self.source.size;
        let under = Rect::new(self.under(pixels.columns(), size.width), self.under(pixels.rows(), size.height));
        match (input, self.role) {
            (0, _) => output.with_rect(self.source.stored(under)),
            (_, Role::Add { .. }) => output.with_rect(under),
            _ => output,
        }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let inputs: Vec<&Patch> = inputs.iter().map(|input| input.page(page)).collect();
        Patch::from_fn(output, |x, row| self.value(&inputs, x as usize, row as usize))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: 2.0 }
    }

    /// The first layer's stands for the whole network's.
    fn growth(&self) -> f64 {
        1.0
    }

    fn work_per_pixel(&self) -> f64 {
        8.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let block = schedule.pick([4, 1], [16, 1]);
        let kernels = Kernels::new(&[kernel_file!("network_joint.cl")], block, schedule.group([64, 4]));
        match self.role {
            Role::Halve => kernels.define("HALVE", 1),
            Role::Double { .. } => kernels.define("SPREAD", 2).define("ONTO_COPIES", 0),
            Role::Add { scale, .. } => kernels.define("SPREAD", scale).define("ONTO_COPIES", 1),
            Role::Taken { .. } => kernels,
        }
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let Features { size, count } = self.source;
        let from = self.source.pixels(tile.source.rect());
        let to = self.target().pixels(tile.target.rect());
        let strength = match self.role {
            Role::Halve | Role::Double { .. } => 1.0,
            Role::Add { strength, .. } | Role::Taken { strength } => strength,
        };
        let arguments = [
            Argument::int4([from.x, from.y, to.x, to.y]),
            Argument::int4([size.width, size.height, count, self.features()]),
            Argument::Float(strength as f32),
        ];
        tile.launch_over_blocks("network_joint", &arguments);
    }
}
