use super::features::Features;
use super::sums::Sums;
use super::weights::Weights;
use crate::opencl::Argument;
use crate::picture::{Extent, PagePosition, Patch, Patches, Placement, Rect, Region, SampleType, Size};
use crate::steps::{Accuracy, Kernels, Operation, Schedule, TileLaunches};

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Plain,
    /// Negative sums become zero.
    Rectified,
    /// The second source is added.
    Added,
}

/// A 3 x 3 convolution of features, which are zero outside the image.
pub struct Layer {
    pub size: Size,
    pub weights: &'static Weights,
    pub ending: Ending,
}

impl Layer {
    fn source(&self) -> Features {
        Features { size: self.size, count: self.weights.inputs }
    }

    fn target(&self) -> Features {
        Features { size: self.size, count: self.weights.outputs }
    }

    /// One output's weighted sums, along these columns of row `y`.
    fn sums(&self, input: &Patch, columns: Rect, y: usize, output: usize) -> Vec<f64> {
        let mut sums = vec![0.0; columns.width];
        for row in y.saturating_sub(1)..self.size.height.min(y + 2) {
            for channel in 0..self.weights.inputs {
                let stored_row = row * self.weights.inputs + channel;
                let values = input.row_in_zeros(stored_row, columns.x as isize - 1, columns.width + 2);
                for dx in 0..3 {
                    let weight = f64::from(self.weights.at(output, row + 1 - y, dx, channel));
                    for (sum, value) in sums.iter_mut().zip(&values[dx..]) {
                        *sum += weight * value;
                    }
                }
            }
        }
        sums
    }
}

impl Operation for Layer {
    fn placement(&self, input: Extent) -> Placement {
        self.source().placement(input, self.size)
    }

    fn features(&self) -> usize {
        self.weights.outputs
    }

    fn needs(&self, input: usize, output: Region) -> Region {
        let around = self.target().pixels(output.rect()).grown(1, self.size);
        if input == 0 { output.with_rect(self.source().stored(around)) } else { output }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let inputs: Vec<&Patch> = inputs.iter().map(|input| input.page(page)).collect();
        Patch::from_rows(output, |row| {
            let sums = self.sums(inputs[0], output, row / self.weights.outputs, row % self.weights.outputs);
            let finish = |(x, sum): (usize, f64)| match self.ending {
                Ending::Plain => sum,
                Ending::Rectified => sum.max(0.0),
                Ending::Added => sum + inputs[1].at(x as isize, row as isize),
            };
            output.columns().zip(sums).map(finish).collect()
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: self.weights.gain }
    }

    /// The first layer's stands for the whole network's.
    fn growth(&self) -> f64 {
        1.0
    }

    fn work_per_pixel(&self) -> f64 {
        9.0 * self.weights.inputs as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Sums::new(schedule, self.weights.outputs).kernels(schedule)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let Weights { inputs, outputs, .. } = *self.weights;
        let sums = Sums::new(tile.schedule, outputs);
        let pixels = self.target().pixels(tile.target.rect());
        let shift = pixels.y - self.source().pixels(tile.source.rect()).y;
        let arguments = [
            Argument::int4([inputs, outputs, shift, pixels.y % 2]),
            Argument::Float(if self.ending == Ending::Rectified { 0.0 } else { f32::MIN }),
            tile.table(&self.weights.table(sums)),
        ];
        tile.launch("network_layer", sums.groups(tile.kernels, pixels, outputs), &arguments);
    }
}
