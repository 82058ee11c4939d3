//! The iterations as launches on a device.

use std::array;

use super::pace::Correction;
use super::probe::{LastIteration, Window};
use super::{AXES, LEAST_COVERAGE, LEAST_ESTIMATE, LEAST_FACTOR, LEAST_START, RichardsonLucy};
use crate::opencl::{Argument, Buffer, Readback, Rows};
use crate::picture::{Axis, Region};
use crate::steps::fourier::{self, Convolver, Effect, Filling, Filter, Xyz, xyz_argument};
use crate::steps::kernels::kernel_file;
use crate::steps::{Kernels, Probe, Schedule, TileLaunches};

/// What `kernels/richardson_lucy.cl` does to the real values between two convolutions.
#[derive(Clone, Copy)]
enum EffectKind {
    None,
    InvertCoverage,
    RemovePedestal,
    Start,
    Compare,
    Correct,
}

pub fn kernels(operation: &RichardsonLucy, schedule: &Schedule) -> Kernels {
    fourier::kernels(kernel_file!("richardson_lucy.cl"), schedule, operation.grid_for(operation.extent))
        .define("INVERT_COVERAGE", EffectKind::InvertCoverage as i32)
        .define("REMOVE_PEDESTAL", EffectKind::RemovePedestal as i32)
        .define("START", EffectKind::Start as i32)
        .define("COMPARE", EffectKind::Compare as i32)
        .define("CORRECT", EffectKind::Correct as i32)
        .define("LEAST_ESTIMATE", format!("{LEAST_ESTIMATE:e}f"))
        .define("LEAST_START", format!("{LEAST_START:e}f"))
        .define("LEAST_FACTOR", format!("{LEAST_FACTOR:e}f"))
        .define("LEAST_COVERAGE", format!("{LEAST_COVERAGE:e}f"))
}

struct Launcher<'a, 'tile> {
    operation: &'a RichardsonLucy,
    tile: &'a mut TileLaunches<'tile>,
    convolver: Convolver,
    data: Argument,
    weights: Argument,
    /// The latest estimates, and those before them.
    estimates: [Argument; 2],
    /// The patches to check.
    patches: &'a [Region],
}

pub fn launch(operation: &RichardsonLucy, tile: &mut TileLaunches, patches: &[Region]) -> Vec<Box<dyn Probe>> {
    let source = tile.source.region.extent();
    let grid = operation.grid_for(source);
    let [volume, response, data, latest, earlier] = array::from_fn(|_| tile.scratch(grid.bytes()));
    let weights = tile.scratch(operation.grid_for(operation.narrowed(source)).bytes());
    let convolver = Convolver::new(tile, grid, volume, response);
    let mut launcher = Launcher { operation, tile, convolver, data, weights, estimates: [latest, earlier], patches };
    launcher.weigh();
    launcher.load();
    let [guesses, misfits] = launcher.iterate();
    launcher.store();
    let mut probes: Vec<Box<dyn Probe>> = Vec::new();
    for (guesses, misfits) in guesses.into_iter().zip(misfits) {
        let source = launcher.tile.source.region;
        probes.push(Box::new(LastIteration { operation: operation.clone(), source, guesses, misfits }));
    }
    probes
}

impl Launcher<'_, '_> {
    /// Finds how much of each place's light the image sees. The weights are the inverse of that.
    fn weigh(&mut self) {
        let psf = &self.operation.psf;
        let source = self.tile.source;
        let narrowed = self.operation.narrowed(source.region.extent());
        let no_effect = self.effect(EffectKind::None);
        // The estimates have no values yet, so they can lend their room.
        let convolver = Convolver::new(self.tile, self.operation.grid_for(narrowed), self.weights, self.estimates[0]);
        convolver.set_weights(self.tile, &psf.weights, psf.size(), &no_effect);
        let ones =
            Filling { corner: self.operation.data_corner(), zero: 0.0, scale: 0.0, least: 1.0, outside: Some(0.0) };
        convolver.fill(self.tile, source.cut_to(source.region.part(narrowed, |_| 0.0)), &ones, self.weights);
        convolver.begin(self.tile, self.weights, &no_effect);
        convolver.convolve(self.tile, Filter::Mirrored, &no_effect);
        convolver.end(self.tile, &self.effect(EffectKind::InvertCoverage));
    }

    fn load(&mut self) {
        let RichardsonLucy { psf, levels, .. } = self.operation;
        self.convolver.set_weights(self.tile, &psf.weights, psf.size(), &self.effect(EffectKind::None));
        let corner = self.operation.data_corner();
        let filling =
            Filling { corner, zero: levels.lowest(), scale: 1.0 / levels.unit, least: 0.0, outside: Some(-1.0) };
        self.convolver.fill(self.tile, self.tile.source, &filling, self.data);
    }

    /// Returns windows on the guesses and on the misfits of the last iteration.
    fn iterate(&mut self) -> [Vec<Window>; 2] {
        let corrections = self.operation.pace.corrections();
        let mut guesses = self.start(corrections.len() == 1);
        let mut misfits = Vec::new();
        let mut momentum = 0.0;
        for (index, &correction) in corrections.iter().enumerate() {
            let remaining = corrections.len() - 1 - index;
            self.convolve(Filter::Plain);
            let probed = (remaining == 0).then(|| self.operation.data_corner());
            misfits = self.apply(&self.effect(EffectKind::Compare), probed);
            self.convolve(Filter::Mirrored);
            let correct = self.effect_at_pace(EffectKind::Correct, momentum, correction);
            if remaining == 0 {
                self.convolver.end(self.tile, &correct);
            } else {
                guesses = self.apply(&correct, (remaining == 1).then(|| self.operation.estimate_corner()));
            }
            self.estimates.reverse();
            momentum = correction.momentum;
        }
        [guesses, misfits]
    }

    /// Begins the convolution of the first guess.
    fn start(&mut self, is_probed: bool) -> Vec<Window> {
        let corner = self.operation.estimate_corner();
        if self.operation.pace.is_accelerated {
            self.convolver.begin(self.tile, self.data, &self.effect(EffectKind::RemovePedestal));
            self.convolve(Filter::Mirrored);
            return self.apply(&self.effect(EffectKind::Start), is_probed.then_some(corner));
        }
        let levels = self.operation.levels;
        let least = LEAST_START as f32 * levels.pedestal_on_grid();
        let filling = Filling { corner, zero: levels.background, scale: 1.0 / levels.unit, least, outside: None };
        for estimates in self.estimates {
            self.convolver.fill(self.tile, self.tile.source, &filling, estimates);
        }
        self.convolver.begin(self.tile, self.estimates[0], &self.effect(EffectKind::None));
        if is_probed { self.copy_windows(self.estimates[0], corner) } else { Vec::new() }
    }

    fn convolve(&mut self, filter: Filter) {
        self.convolver.convolve(self.tile, filter, &self.effect(EffectKind::None));
    }

    /// Goes from one convolution to the next. Given the place of the source's first pixel, it stops on the way for
    /// windows on the real values.
    fn apply(&mut self, effect: &Effect, probed: Option<Xyz>) -> Vec<Window> {
        let Some(corner) = probed.filter(|_| !self.patches.is_empty()) else {
            self.convolver.end_and_begin(self.tile, effect);
            return Vec::new();
        };
        self.convolver.end(self.tile, effect);
        let windows = self.copy_windows(self.convolver.volume, corner);
        self.convolver.begin(self.tile, self.convolver.volume, &self.effect(EffectKind::None));
        windows
    }

    /// Each is a patch with the PSF's radius around it.
    fn copy_windows(&mut self, volume: Argument, corner: Xyz) -> Vec<Window> {
        let radii = self.operation.psf.radii;
        let grid = self.convolver.grid.0;
        let source = self.tile.source.region;
        let mut windows = Vec::new();
        for patch in self.patches {
            let in_source = |axis: usize| patch.along(AXES[axis]).start - source.along(AXES[axis]).start;
            let first = array::from_fn(|axis| corner[axis] + in_source(axis) - radii[axis]);
            let size: Xyz = array::from_fn(|axis| patch.along(AXES[axis]).len() + 2 * radii[axis]);
            let bytes = size.iter().product::<usize>() * size_of::<f32>();
            let buffer = self.tile.plan.add_buffer(Buffer::Scratch { bytes });
            let mut arguments = vec![volume];
            arguments.extend([grid, first, size].map(|numbers| xyz_argument(numbers, 0)));
            arguments.extend([buffer, self.tile.tally].map(Argument::Buffer));
            self.tile.push("copy_window", [size[1], size[2], 1], arguments);
            windows.push(Window { readback: self.tile.plan.readbacks.len(), size });
            let rows = Rows { offset: 0, pitch: bytes, length: bytes, count: 1 };
            self.tile.plan.readbacks.push(Readback { buffer, rows, before_launch: None });
        }
        windows
    }

    fn store(&mut self) {
        let levels = self.operation.levels;
        let [source, target] = [self.tile.source, self.tile.target].map(|view| view.region.along(Axis::Z).start);
        let arguments = [
            self.convolver.volume,
            xyz_argument(self.convolver.grid.0, 0),
            xyz_argument(self.operation.estimate_corner(), target - source),
            Argument::Float4([levels.background, self.operation.result_unit, levels.lowest(), 0.0]),
        ];
        self.tile.launch_over_blocks("store_restored", &arguments);
    }

    fn effect(&self, kind: EffectKind) -> Effect {
        self.effect_at_pace(kind, 0.0, Correction::default())
    }

    fn effect_at_pace(&self, kind: EffectKind, latest_momentum: f32, correction: Correction) -> Effect {
        let pedestal = self.operation.levels.pedestal_on_grid();
        let [left, _, first_slice] = self.operation.data_corner();
        let source = self.tile.source.region.extent();
        let narrowed = self.operation.narrowed(source);
        let left_out = source.along(Axis::X) - narrowed.along(Axis::X);
        let lanes = fourier::lanes(self.tile.schedule);
        let arguments = vec![
            Argument::Int(kind as i32),
            Argument::Float4([pedestal, correction.relaxation, latest_momentum, correction.momentum]),
            Argument::int4([left.div_ceil(lanes), left_out / lanes, self.operation.grid_for(narrowed).0[0] / lanes, 0]),
            self.data,
            self.weights,
            self.estimates[0],
            self.estimates[1],
        ];
        let keeps_to_image = matches!(kind, EffectKind::RemovePedestal | EffectKind::Compare);
        Effect { arguments, slices: keeps_to_image.then(|| first_slice..first_slice + source.along(Axis::Z)) }
    }
}
