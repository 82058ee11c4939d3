use super::kernels::kernel_file;
use super::median::{Median, RADIUS};
use super::statistics::{SCOPE, noise};
use super::window::{WindowFilter, square};
use super::{
    Accuracy, Binding, Declaration, Domain, Kernels, Measured, Operand, Operation, Parameter, Parts, Purpose, Schedule,
    TileLaunches, Value,
};
use crate::opencl::Argument;
use crate::picture::{NoiseModel, PagePosition, Patch, Patches, Rect, Region, SampleType, Size};

pub static REMOVE_OUTLIERS: Declaration = Declaration {
    name: "remove-outliers",
    title: "Remove hot pixels",
    purpose: Purpose::Noise,
    help: "Removes hot and dead pixels, and keeps stars and beads. A pixel becomes the median of its square if it is \
        sharper than optics can make it: over three times as far from the background as all but one of its neighbours.",
    parameters: &[
        RADIUS,
        Parameter::new(
            "sigmas",
            "By how much it must pass that, in units of the noise. It must also pass it by twice its neighbours' spread.",
            Domain::real(0.0..=1e6, 1.0..=50.0),
            Value::Number(5.0),
        ).in_units("σ"),
        SCOPE,
    ],
    examples: &["sigmas=0"],
    bind: |step, input| {
        let size = input.size;
        let result_type = input.info.sample_type;
        let radius = step.count("radius");
        let sigmas = step.number("sigmas");
        let measured = Measured::new(step.scope(), move |statistics| {
            let outliers = Outliers::new(size, &noise(statistics, result_type)?, sigmas);
            Ok(Parts::of(Median { radius }.over(size)).then_on(&[Operand::Input, Operand::Output(0)], outliers))
        });
        Ok(Binding { counts_replaced: true, ..Binding::new(measured.exact()) })
    },
};

/// The background is the median of the four pixels that are so far away diagonally.
const REACH: usize = 2;

/// Its second input has what replaces them.
///
/// It decides in f32, and never adds to a rounded product, so that every device decides alike.
struct Outliers {
    size: Size,
    /// The variance is in proportion to the level's height over this, or to `least_height` if that is more.
    zero: f32,
    least_height: f32,
    /// One over the squared limit for a height of 1.
    per_limit: f32,
}

impl Outliers {
    fn new(size: Size, noise: &NoiseModel, sigmas: f64) -> Self {
        let (zero, least_height) = match noise.gain > 0.0 {
            true => (noise.base - 1.0 / noise.growth(), 1.0 / noise.growth()),
            false => (f32::MAX.into(), noise.deviation),
        };
        let per_limit = (least_height / (sigmas * noise.deviation).powi(2)).clamp(1e-37, 1e37);
        Self { size, zero: zero as f32, least_height: least_height as f32, per_limit: per_limit as f32 }
    }

    fn is_outlier(&self, at: impl Fn(isize, isize) -> f32) -> bool {
        let sorted = |mut values: Vec<f32>| {
            values.sort_by(f32::total_cmp);
            values
        };
        let own = at(0, 0);
        let neighbours = sorted(square(1).filter(|&offset| offset != (0, 0)).map(|(dx, dy)| at(dx, dy)).collect());
        let corners = sorted(vec![at(-2, -2), at(2, -2), at(-2, 2), at(2, 2)]);
        let background = 0.5 * corners[1] + 0.5 * corners[2];
        // The most extreme neighbour is passed over, so that two hot pixels side by side go as well.
        let low = neighbours[1];
        let high = neighbours[6];
        // Some of the pixel's own level counts, or a few photons in a dark place would be taken for a fault.
        let level = high + 0.25 * (own - high).max(0.0);
        let stands_out = |height: f32, neighbour: f32| {
            let neighbour = neighbour.max(0.0);
            let excess = height - (neighbour + neighbour + neighbour);
            let passes_noise = excess * self.per_limit * excess.abs() > (level - self.zero).max(self.least_height);
            // Fine texture, as of grass, is rougher than the noise, and is no fault either.
            passes_noise && excess > 2.0 * (high - low)
        };
        stands_out(own - background, high - background) || stands_out(background - own, background - low)
    }
}

impl Operation for Outliers {
    fn needs(&self, input: usize, output: Region) -> Region {
        if input == 0 { output.with_rect(output.rect().grown(REACH, self.size)) } else { output }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let image = inputs[0].page(page);
        let medians = inputs[1].page(page);
        Patch::from_fn(output, |x, y| {
            if self.is_outlier(|dx, dy| image.at(x + dx, y + dy) as f32) { medians.at(x, y) } else { image.at(x, y) }
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        60.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::stencil(&[kernel_file!("outliers.cl")], REACH, schedule, schedule.pick([4, 2], [16, 1]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        tile.launch_over_blocks("outliers", &[Argument::Float4([self.zero, self.least_height, self.per_limit, 0.0])]);
    }
}
