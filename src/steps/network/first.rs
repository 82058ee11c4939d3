use super::features::Features;
use super::weights::gain_of;
use crate::opencl::Argument;
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, SampleType, Size};
use crate::steps::kernels::kernel_file;
use crate::steps::{Accuracy, Kernels, Operation, Schedule, TileLaunches};

/// No value inside a trained network comes near this many times the image's largest.
const MOST_GROWTH: f64 = 1e4;
const NEIGHBOURS: [[isize; 2]; 8] = [[-1, -1], [0, -1], [1, -1], [-1, 0], [1, 0], [-1, 1], [0, 1], [1, 1]];

/// Weighs each pixel's differences from its neighbours, so that a flat image gives zeros.
pub struct First {
    pub size: Size,
    /// By output, and then neighbour.
    pub weights: &'static [f32],
}

impl First {
    fn pixels(&self, output: Rect) -> Rect {
        Features { size: self.size, count: self.features() }.pixels(output)
    }
}

impl Operation for First {
    fn features(&self) -> usize {
        self.weights.len() / NEIGHBOURS.len()
    }

    fn needs(&self, _: usize, output: Region) -> Region {
        output.with_rect(self.pixels(output.rect()).grown(1, self.size))
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let image = inputs[0].page(page);
        let outputs = self.features();
        Patch::from_fn(output, |x, row| {
            let y = row / outputs as isize;
            let weights = &self.weights[row as usize % outputs * NEIGHBOURS.len()..];
            let differences = NEIGHBOURS.map(|[dx, dy]| image.at(x + dx, y + dy) - image.at(x, y));
            differences.iter().zip(weights).map(|(difference, &weight)| difference * f64::from(weight)).sum()
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: gain_of(self.weights, NEIGHBOURS.len()) }
    }

    fn growth(&self) -> f64 {
        MOST_GROWTH
    }

    fn work_per_pixel(&self) -> f64 {
        NEIGHBOURS.len() as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::stencil(&[kernel_file!("network_first.cl")], 1, schedule, schedule.pick([4, 1], [16, 1]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let pixels = self.pixels(tile.target.rect());
        let shift = pixels.y - tile.source.rect().y;
        let arguments = [Argument::int(self.features()), Argument::int(shift), tile.table(self.weights)];
        tile.launch("network_first", tile.groups_over(pixels.size()), &arguments);
    }
}
