//! The Rust side of `kernels/fourier.cl`.

use std::ops::Range;

use super::passes::Pass;
use super::{Grid, Xyz, xyz_argument};
use crate::opencl::Argument;
use crate::picture::Axis;
use crate::steps::kernels::kernel_file;
use crate::steps::{Kernels, Schedule, ScheduleKind, TileLaunches, View};

/// With this much in a bundle, a GPU's multiprocessor holds several work-groups, and a CPU's cache holds one.
const BUNDLE_BYTES_ON_GPU: usize = 26 << 10;
const BUNDLE_BYTES_ON_CPU: usize = 256 << 10;
/// With more, a GPU would hold too few work-groups at a time.
const MOST_LOCAL_BYTES: usize = 48 << 10;
/// A narrower bundle would waste most of each access to memory.
const LEAST_WAVES_ACROSS: usize = 4;
const MOST_WAVES_ACROSS: usize = 32;
/// A grid's rows come in multiples of this.
const MOST_ROWS_IN_A_BUNDLE: usize = 8;
/// Work-groups that have their workspaces in global memory each take several bundles.
const GROUPS_PER_UNIT: usize = 8;
const MEMORY_OVER_WORKSPACES: usize = 32;

const LOCAL_WORKSPACE: &str = "WORKSPACE_IS_LOCAL";

/// `effects` is the file that defines `apply_effect`. No grid of the operation will be wider than this one.
pub fn kernels(effects: &'static str, schedule: &Schedule, widest: Grid) -> Kernels {
    let files = [kernel_file!("butterflies.h"), kernel_file!("fourier_grid.cl"), effects, kernel_file!("fourier.cl")];
    Kernels::new(&files, [lanes(schedule), 1], schedule.group([128, 1]))
        .define("WAVE_FLOATS", 2 * lanes(schedule))
        .define("MIRRORED", Filter::Mirrored as i32)
        .define("KEEP_AS_RESPONSE", Filter::KeepAsResponse as i32)
        .define("BANK_MASK", schedule.pick(7, 0))
        .define_if(has_local_workspace(schedule, widest), LOCAL_WORKSPACE)
}

/// How many complex values a wave has.
pub fn lanes(schedule: &Schedule) -> usize {
    schedule.pick(2, 8)
}

fn wave_bytes(schedule: &Schedule) -> usize {
    2 * lanes(schedule) * size_of::<f32>()
}

fn has_local_workspace(schedule: &Schedule, widest: Grid) -> bool {
    schedule.kind == ScheduleKind::Gpu && widest.0[0] / lanes(schedule) * wave_bytes(schedule) <= schedule.local_bytes
}

/// How an image's values go into a grid.
pub struct Filling {
    /// Where the image's first pixel lies.
    pub corner: Xyz,
    /// It is taken from each value, which is then multiplied by `scale`, and raised to `least`.
    pub zero: f32,
    pub scale: f32,
    pub least: f32,
    /// What lies around the image. With none, its edges are repeated.
    pub outside: Option<f32>,
}

/// What is done with the real values between two convolutions.
#[derive(Default)]
pub struct Effect {
    /// The kernel's `EFFECT_PARAMETERS`.
    pub arguments: Vec<Argument>,
    /// The grid's slices outside which it gives only zeros, if there are such.
    pub slices: Option<Range<usize>>,
}

/// What is done with the transformed values.
#[derive(Clone, Copy)]
pub enum Filter {
    /// A convolution with the weights.
    Plain,
    /// A convolution with their mirror image.
    Mirrored,
    /// They are the weights'.
    KeepAsResponse,
}

/// A pass with its tables in the plan.
struct PlannedPass {
    pass: Pass,
    stages: Argument,
    twiddles: Argument,
    /// A bundle is 2 to this power waves across.
    width_bits: usize,
}

/// Adds convolutions on one grid to a tile's plan.
pub struct Convolver {
    pub grid: Grid,
    /// It holds the real values after `end`.
    pub volume: Argument,
    columns: Vec<PlannedPass>,
    rows: PlannedPass,
    twists: Argument,
    delays: Argument,
    /// In global memory, with the number of work-groups that it has room for.
    workspace: Option<(Argument, usize)>,
    response: Argument,
}

impl Convolver {
    /// Both buffers are at least as large as the grid.
    pub fn new(tile: &mut TileLaunches, grid: Grid, volume: Argument, response: Argument) -> Self {
        let schedule = *tile.schedule;
        let wave_bytes = wave_bytes(&schedule);
        let most_waves = schedule.pick(schedule.local_bytes.min(MOST_LOCAL_BYTES), BUNDLE_BYTES_ON_CPU) / wave_bytes;
        let wanted_waves = most_waves.min(schedule.pick(BUNDLE_BYTES_ON_GPU, usize::MAX) / wave_bytes);
        let mut plan = |pass: Pass, least_across: usize, most_across: usize| PlannedPass {
            stages: tile.table(&pass.stage_table()),
            twiddles: tile.table(&pass.twiddles()),
            width_bits: (wanted_waves / pass.length).min(most_across).max(least_across).ilog2() as usize,
            pass,
        };
        // Lanes past the end of a row are wasted, so a bundle is only a small part of a row.
        let row_waves = grid.0[0] / lanes(&schedule);
        let most_across = MOST_WAVES_ACROSS.min(row_waves / 8);
        let passes = Pass::down_columns(grid, most_waves / LEAST_WAVES_ACROSS);
        let twists = passes[0].twists(grid);
        let columns: Vec<PlannedPass> =
            passes.into_iter().map(|pass| plan(pass, LEAST_WAVES_ACROSS, most_across)).collect();
        let rows = plan(Pass::along_rows(row_waves), 1, schedule.pick(MOST_ROWS_IN_A_BUNDLE, 1));
        let largest_bundle = columns.iter().map(PlannedPass::waves).fold(rows.waves(), usize::max);
        let affordable_groups = tile.plan.memory_limit / MEMORY_OVER_WORKSPACES / (largest_bundle * wave_bytes);
        let groups = affordable_groups.clamp(1, GROUPS_PER_UNIT * schedule.units);
        let workspace = (!tile.kernels.defines(LOCAL_WORKSPACE))
            .then(|| (tile.scratch(groups * largest_bundle * wave_bytes), groups));
        Self {
            grid,
            volume,
            response,
            twists: tile.table(&twists),
            delays: tile.table(&rows.pass.delays()),
            columns,
            rows,
            workspace,
        }
    }

    /// The weights fill a box of this size, whose first place is the one that does not move a value.
    /// `no_effect` changes nothing.
    pub fn set_weights(&self, tile: &mut TileLaunches, weights: &[f32], size: Xyz, no_effect: &Effect) {
        // Two transforms multiply the values by the number of waves.
        let scale = wave_bytes(tile.schedule) as f32 / self.grid.bytes() as f32;
        let filling = Filling { corner: [0; 3], zero: 0.0, scale, least: f32::MIN, outside: Some(0.0) };
        let source = [tile.table(weights), Argument::int4([0, size[0], size[0] * size[1], 1]), xyz_argument(size, 0)];
        self.fill_from(tile, source, &filling, self.volume);
        self.begin(tile, self.volume, no_effect);
        self.go_down(tile, no_effect);
        self.filter_rows(tile, Filter::KeepAsResponse);
    }

    /// The view is of slices of one volume.
    pub fn fill(&self, tile: &mut TileLaunches, image: View, filling: &Filling, volume: Argument) {
        let layout = [image.offset, image.pitch(), image.stride(Axis::Z).unsigned_abs(), 0];
        let size = [Axis::X, Axis::Y, Axis::Z].map(|axis| image.region.along(axis).len());
        let source = [Argument::Buffer(image.buffer), Argument::int4(layout), xyz_argument(size, 0)];
        self.fill_from(tile, source, filling, volume);
    }

    fn fill_from(&self, tile: &mut TileLaunches, source: [Argument; 3], filling: &Filling, volume: Argument) {
        let mut arguments = Vec::from(source);
        arguments.extend([
            xyz_argument(filling.corner, usize::from(filling.outside.is_none())),
            Argument::Float4([filling.zero, filling.scale, filling.least, filling.outside.unwrap_or(0.0)]),
            volume,
            xyz_argument(self.grid.0, 0),
            Argument::Buffer(tile.tally),
        ]);
        tile.push("fill_grid", [self.grid.0[1] / 2, self.grid.0[2], 1], arguments);
    }

    /// Applies an effect to real values, and begins a convolution of them.
    pub fn begin(&self, tile: &mut TileLaunches, from: Argument, effect: &Effect) {
        self.transform_columns(tile, 0, from, [false, true], effect);
    }

    /// All of a convolution that lies between its beginning and its end.
    pub fn convolve(&self, tile: &mut TileLaunches, filter: Filter, no_effect: &Effect) {
        self.go_down(tile, no_effect);
        self.filter_rows(tile, filter);
        for index in (1..self.columns.len()).rev() {
            self.transform_columns(tile, index, self.volume, [true, false], no_effect);
        }
    }

    /// Ends a convolution, and applies an effect to its real values.
    pub fn end(&self, tile: &mut TileLaunches, effect: &Effect) {
        self.transform_columns(tile, 0, self.volume, [true, false], effect);
    }

    /// As `end` and then `begin`, in one trip through memory.
    pub fn end_and_begin(&self, tile: &mut TileLaunches, effect: &Effect) {
        self.transform_columns(tile, 0, self.volume, [true, true], effect);
    }

    fn go_down(&self, tile: &mut TileLaunches, no_effect: &Effect) {
        for index in 1..self.columns.len() {
            self.transform_columns(tile, index, self.volume, [false, true], no_effect);
        }
    }

    fn transform_columns(
        &self,
        tile: &mut TileLaunches,
        index: usize,
        from: Argument,
        inverse_and_forward: [bool; 2],
        effect: &Effect,
    ) {
        let planned = &self.columns[index];
        let Pass { length, stride, .. } = planned.pass;
        let row_waves = self.grid.0[0] / lanes(tile.schedule);
        let bundles = self.grid.row_count() / length * row_waves.div_ceil(1 << planned.width_bits);
        let (groups, sharing) = self.share(tile.schedule, planned, bundles);
        let [inverse, forward] = inverse_and_forward.map(|runs| usize::from(runs) * planned.pass.stage_count());
        let depth = self.grid.0[2];
        // Only a line that keeps to one slice can be left out.
        let slices = effect.slices.clone().filter(|_| stride.is_multiple_of(depth)).unwrap_or(0..depth);
        let mut arguments = [[from, self.volume], sharing].concat();
        arguments.extend([
            Argument::int4([length, stride, row_waves, planned.width_bits]),
            Argument::int4([inverse, forward, usize::from(index == 0), 0]),
            Argument::int4([depth, slices.start, slices.end, 0]),
            planned.stages,
            planned.twiddles,
            self.twists,
            Argument::Buffer(tile.tally),
        ]);
        arguments.extend(&effect.arguments);
        tile.push("transform_columns", [groups, 1, 1], arguments);
    }

    fn filter_rows(&self, tile: &mut TileLaunches, filter: Filter) {
        let PlannedPass { pass, stages, twiddles, width_bits } = &self.rows;
        let (groups, sharing) = self.share(tile.schedule, &self.rows, self.grid.row_count() >> width_bits);
        let mut arguments = [[self.volume, self.response], sharing].concat();
        arguments.extend([
            Argument::int4([pass.length, *width_bits, pass.stage_count(), filter as usize]),
            *stages,
            *twiddles,
            self.delays,
            Argument::Buffer(tile.tally),
        ]);
        tile.push("filter_rows", [groups, 1, 1], arguments);
    }

    /// How many work-groups share the bundles, and the arguments that give each its workspace and its bundles.
    fn share(&self, schedule: &Schedule, pass: &PlannedPass, bundles: usize) -> (usize, [Argument; 2]) {
        let (workspace, per_group) = match self.workspace {
            Some((workspace, groups)) => (workspace, bundles.div_ceil(groups)),
            None => (Argument::Local { bytes: pass.waves() * wave_bytes(schedule) }, 1),
        };
        (bundles.div_ceil(per_group), [workspace, Argument::Int2([bundles as i32, per_group as i32])])
    }
}

impl PlannedPass {
    /// In a workspace, whose slots are scrambled in runs of eight.
    fn waves(&self) -> usize {
        (self.pass.length << self.width_bits).next_multiple_of(8)
    }
}
