//! Richardson-Lucy deconvolution with any PSF, by Fourier transforms.
//!
//! The borders are open: the estimate goes on beyond the image, as far as light can reach it from there, and only the
//! image itself is compared with it. So no edge rings, and nothing wraps around.

mod launches;
mod pace;
mod probe;
mod reference;

use std::array;
use std::sync::Arc;

pub use pace::{Pace, iterations_that_keep_noise};

use super::fourier::{Grid, LONGEST_SIDE, WIDTH_MULTIPLE, Xyz};
use super::psf::Psf;
use super::{Accuracy, BlockOperation, Kernels, Operation, Probe, Schedule, TileLaunches, WorkingMemory};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::picture::{Axis, Extent, PagePosition, Patch, Patches, Rect, Region, SampleType, Size};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
/// An estimate of 0 could never rise again. Like the constants after it, this is on the scale of the grid.
const LEAST_ESTIMATE: f64 = 1e-12;
/// The first estimate is at least this share of the pedestal.
const LEAST_START: f64 = 0.001;
/// A lengthened step could otherwise pass zero.
const LEAST_FACTOR: f64 = 0.1;
/// Where the image sees less than this share of a place's light, that place is corrected more slowly.
const LEAST_COVERAGE: f64 = 0.01;
/// Blocks overlap by the PSF's radius and as much again, but by no more than this again.
const MOST_EXTRA_OVERLAP: usize = 24;
/// The response, the working volume, the data and two estimates.
const GRID_COUNT: usize = 5;
/// Its table, and the windows of two probes.
const PSF_COPIES: usize = 5;
/// Kernels index a grid with an `int`.
const MOST_GRID_VALUES: usize = 1 << 30;
/// In f32, a transform spreads rounding errors of about a ten-millionth of the largest value over all the others.
const MOST_CONTRAST: f64 = 1e6;

/// How an image's values relate to those on the grid.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    /// Only what lies above it is sharpened.
    pub background: f32,
    /// How far noise reaches below the background. What lies lower still is set aside, and put back at the end.
    pub pedestal: f32,
    /// About how far the values spread. It is 1 on the grid.
    pub unit: f32,
}

impl Levels {
    fn lowest(self) -> f32 {
        self.background - self.pedestal
    }

    fn pedestal_on_grid(self) -> f32 {
        self.pedestal / self.unit
    }

    /// The datum that a value gives.
    fn on_grid(self, value: f64) -> f64 {
        ((value - f64::from(self.lowest())) / f64::from(self.unit)).max(0.0)
    }
}

#[derive(Clone)]
pub struct RichardsonLucy {
    extent: Extent,
    psf: Arc<Psf>,
    levels: Levels,
    pace: Pace,
    /// What an estimate of 1 is in the result.
    result_unit: f32,
}

impl RichardsonLucy {
    pub fn new(extent: Extent, psf: Arc<Psf>, levels: Levels, pace: Pace) -> Self {
        // Of a PSF that is larger than the image, only the light that was recorded counts, so that the flux is kept.
        let share = if pace.is_accelerated { psf.share_within(AXES.map(|axis| extent.along(axis))) } else { 1.0 };
        Self { extent, psf, levels, pace, result_unit: levels.unit * share as f32 }
    }

    /// What lies beyond one edge must not share its room with what lies beyond the other, or light would wrap around.
    fn grid_for(&self, source: Extent) -> Grid {
        Grid::covering(array::from_fn(|axis| self.data_corner()[axis] + source.along(AXES[axis])))
    }

    /// Far from the left and right edges, all columns have the same weights. This source has fewer of those.
    fn narrowed(&self, source: Extent) -> Extent {
        let width = source.along(Axis::X);
        let spare = width.saturating_sub(2 * (self.psf.radii[0] + WIDTH_MULTIPLE));
        source.with(Axis::X, width - spare / WIDTH_MULTIPLE * WIDTH_MULTIPLE)
    }

    /// Where the estimate for the source's first pixel lies in the grid.
    fn estimate_corner(&self) -> Xyz {
        self.psf.radii
    }

    /// A convolution moves each value by the PSF's radius, so the data lie that much further on.
    fn data_corner(&self) -> Xyz {
        self.psf.radii.map(|radius| 2 * radius)
    }

    /// `value` is the input's at the same place.
    fn result(&self, estimate: f64, value: f64) -> f64 {
        let set_aside = (value - f64::from(self.levels.lowest())).min(0.0);
        f64::from(self.levels.background) + estimate * f64::from(self.result_unit) + set_aside
    }
}

impl Operation for RichardsonLucy {
    fn needs(&self, _: usize, output: Region) -> Region {
        let mut region = output;
        for (axis, radius) in AXES.into_iter().zip(self.psf.radii) {
            region = region.grown(axis, radius + radius.min(MOST_EXTRA_OVERLAP), self.extent);
        }
        region
    }

    fn reference(&self, _: &[&Patches], _: PagePosition, _: Rect) -> Patch {
        unreachable!("a block operation is computed by `reference_of_block`")
    }

    fn by_blocks(&self) -> Option<&dyn BlockOperation> {
        Some(self)
    }

    /// Each iteration rounds anew.
    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: self.pace.iterations as f64 }
    }

    fn growth(&self) -> f64 {
        1.0 / self.psf.peak()
    }

    /// A probe sums over the PSF for each of its pixels, and that is what sizes it.
    fn work_per_pixel(&self) -> f64 {
        self.psf.weights.len() as f64
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        launches::kernels(self, schedule)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        self.launch_with_probes(tile, &[]);
    }
}

impl BlockOperation for RichardsonLucy {
    fn working_memory(&self, source: Extent) -> WorkingMemory {
        let grid = self.grid_for(source);
        WorkingMemory {
            total_bytes: GRID_COUNT * grid.bytes()
                + self.grid_for(self.narrowed(source)).bytes()
                + PSF_COPIES * size_of_val(&self.psf.weights[..]),
            largest_buffer_bytes: grid.bytes(),
            is_within_limits: grid.value_count() <= MOST_GRID_VALUES && grid.0.iter().all(|&side| side <= LONGEST_SIDE),
        }
    }

    fn admit(&self, largest_magnitude: f64) -> Result<()> {
        let Levels { background, unit, .. } = self.levels;
        if largest_magnitude <= f64::from(background.abs()) + MOST_CONTRAST * f64::from(unit) {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "deconvolve found a value of {largest_magnitude:.1e}, which would drown the rest of the image. If it marks \
            missing pixels, state it with --missing; otherwise put remove-outliers first."
        )))
    }

    fn reference_of_block(&self, input: &Patches, output: Region, control: &Control) -> Result<Patches> {
        reference::restore(self, input, output, control)
    }

    fn miniature(&self) -> (Arc<dyn Operation>, Extent) {
        let extent = Extent::of_page(Size::new(21, 9)).with(Axis::Z, 2);
        // Its weights all differ, so that a mirrored or shifted one shows.
        let psf = Psf::from_fn([2, 1, 1], |[x, y, z]| 1.0 / (0.1 + (x - 0.2).hypot(y + 0.3).hypot(z - 0.1)));
        let levels = Levels { background: 20.0, pedestal: 10.0, unit: 1000.0 };
        (Arc::new(Self::new(extent, psf.into(), levels, Pace::accelerated(4))), extent)
    }

    fn launch_with_probes(&self, tile: &mut TileLaunches, patches: &[Region]) -> Vec<Box<dyn Probe>> {
        launches::launch(self, tile, patches)
    }
}
