//! A large matrix is laid over an image by Fourier transforms. Its reference stays the direct sum.

use super::convolve::Matrix;
use super::fourier::{self, Convolver, Effect, Filling, Filter, Grid, LONGEST_SIDE, xyz_argument};
use super::kernels::kernel_file;
use super::window::{WindowFilter, Windowed};
use super::{Accuracy, Kernels, Measured, Operation, Parts, Schedule, Scope, TileLaunches};
use crate::opencl::Argument;
use crate::picture::{PagePosition, Patch, Patches, Rect, Region, RoughHistogram, SampleType, Size};

/// With fewer weights, the direct sum is quicker.
const LEAST_WEIGHTS_ON_CPU: usize = 200;
const LEAST_WEIGHTS_ON_GPU: usize = 900;
/// A transform spreads the rounding errors of large values over small ones. They stay far below one count of 16 bits,
/// so floats go this way only if they have no more range than that.
const MOST_CONTRAST: f64 = 65536.0;
/// The check allows a ten-thousandth of what was read. So with this share of the largest value, it allows a millionth.
const SHARE_THAT_SPREADS: f64 = 0.01;

pub fn may_be_quicker(matrix: &Matrix, size: Size) -> bool {
    matrix.weights.len() >= LEAST_WEIGHTS_ON_CPU && size.width <= LONGEST_SIDE
}

pub fn measured(matrix: Matrix, size: Size, sample_type: SampleType) -> Measured {
    let measured = Measured::new(Scope::Channel, move |statistics| {
        let (least, most) = statistics.range()?;
        let largest = most.max(-least);
        let direct = matrix.clone().over(size);
        if !sample_type.is_integer() {
            let sample = statistics.reduce::<RoughHistogram>()?;
            let faint_count =
                sample.values().iter().filter(|value| f64::from(value.abs()) * MOST_CONTRAST < largest).count();
            if 2 * faint_count > sample.values().len() || !(largest as f32).is_normal() {
                return Ok(Parts::of(direct));
            }
        }
        let unit = if sample_type.is_integer() { 1.0 } else { largest.min(1e37) as f32 };
        Ok(Parts::of(WideConvolution { direct, matrix: matrix.clone(), size, largest, unit }))
    });
    Measured { mixes_neighbours: true, ..measured }
}

struct WideConvolution {
    direct: Windowed<Matrix>,
    matrix: Matrix,
    size: Size,
    /// The largest magnitude in the image.
    largest: f64,
    /// The value that is 1 on the grid, where sums over the whole tile must not overflow.
    unit: f32,
}

impl WideConvolution {
    fn is_direct(&self, schedule: &Schedule) -> bool {
        self.matrix.weights.len() < schedule.pick(LEAST_WEIGHTS_ON_GPU, LEAST_WEIGHTS_ON_CPU)
    }

    fn grid_for(&self, target: Size) -> Grid {
        let [across, down] = self.matrix.radii();
        Grid::covering([target.width + 2 * across, target.height + 2 * down, 1])
    }
}

impl Operation for WideConvolution {
    fn needs(&self, input: usize, output: Region) -> Region {
        self.direct.needs(input, output)
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        self.direct.reference(inputs, page, output)
    }

    fn accuracy(&self) -> Accuracy {
        self.direct.accuracy()
    }

    fn largest_constant(&self) -> f64 {
        SHARE_THAT_SPREADS * self.largest
    }

    fn work_per_pixel(&self) -> f64 {
        self.direct.work_per_pixel()
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        if self.is_direct(schedule) {
            return self.direct.kernels(schedule, input);
        }
        fourier::kernels(kernel_file!("convolve_wide.cl"), schedule, self.grid_for(self.size))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if self.is_direct(tile.schedule) {
            return self.direct.launch(tile);
        }
        let [across, down] = self.matrix.radii();
        let (source, target) = (tile.source, tile.target);
        let grid = self.grid_for(target.rect().size());
        let [volume, response] = [(); 2].map(|()| tile.scratch(grid.bytes()));
        let convolver = Convolver::new(tile, grid, volume, response);
        let no_effect = Effect::default();
        convolver.set_weights(tile, &self.matrix.weights, [2 * across + 1, 2 * down + 1, 1], &no_effect);
        // The grid starts where the matrix reaches from the target's first pixel. That may be outside the image.
        let Rect { x, y, width, height } = target.rect();
        let columns = x.saturating_sub(across)..(x + width + across).min(self.size.width);
        let read = Rect::new(columns, y.saturating_sub(down)..(y + height + down).min(self.size.height));
        let corner = [read.x + across - x, read.y + down - y, 0];
        let filling = Filling { corner, zero: 0.0, scale: 1.0 / self.unit, least: f32::MIN, outside: None };
        for page in target.region.pages() {
            convolver.fill(tile, source.cut_to(Region::in_page(page, read)), &filling, volume);
            convolver.begin(tile, volume, &no_effect);
            convolver.convolve(tile, Filter::Mirrored, &no_effect);
            convolver.end(tile, &no_effect);
            tile.target = target.cut_to(Region::in_page(page, target.rect()));
            tile.launch_over_blocks("store_convolved", &[volume, xyz_argument(grid.0, 0), Argument::Float(self.unit)]);
        }
    }
}
