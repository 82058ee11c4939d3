//! The Rust side of `kernels/tile.h`: a step's program, and its launches on one tile.

use std::fmt::Display;

use super::Schedule;
use crate::opencl::{Argument, Buffer, Launch, Plan, Program};
use crate::picture::{Plane, Rect, SampleType, Size};

/// Every tile starts at a multiple of this column, so that a GPU's vectors are aligned in source and target alike.
pub const COLUMN_ALIGNMENT: usize = 16;
/// Between a network's layers a GPU's vector is enough, and the overlap of tiles grows by this much with each.
pub const CHANNEL_ALIGNMENT: usize = 4;
/// Every tile starts at a multiple of this row, so that a doubled row is never cut.
pub const ROW_ALIGNMENT: usize = 2;

const TALLY_SLOTS: usize = 64;
const TALLY_SLOT_LENGTH: usize = 8;
pub const TALLY_BYTES: usize = TALLY_SLOTS * TALLY_SLOT_LENGTH * size_of::<u32>();

/// What the kernels of a tile counted.
pub struct Tally {
    pub groups: u64,
    pub clipped: u64,
}

impl Tally {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let counts: Vec<u32> = bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        let sum =
            |first: usize| counts.iter().skip(first).step_by(TALLY_SLOT_LENGTH).map(|&count| u64::from(count)).sum();
        Self { groups: sum(0), clipped: sum(1) }
    }
}

/// Embeds a file of `kernels/` so that build logs name it.
macro_rules! kernel_file {
    ($name:literal) => {
        concat!("#line 1 \"", $name, "\"\n", include_str!(concat!("../../kernels/", $name)))
    };
}
pub(super) use kernel_file;

/// A step's source, and the block of pixels that it works on at a time.
#[derive(Clone, Debug)]
pub struct Kernels {
    pub(super) lanes: usize,
    pub(super) rows: usize,
    pub(super) group: [usize; 2],
    /// Target pixels to a source pixel, where a stencil enlarges.
    scale: usize,
    files: Vec<&'static str>,
    definitions: String,
    /// Macros that are too long for build options.
    prelude: String,
}

impl Kernels {
    pub(super) fn new(files: &[&'static str], [lanes, rows]: [usize; 2], group: [usize; 2]) -> Self {
        Self { lanes, rows, group, scale: 1, files: files.into(), definitions: String::new(), prelude: String::new() }
    }

    /// For files that use `kernels/stencil.h`.
    pub(super) fn stencil(files: &[&'static str], radius: usize, schedule: &Schedule, block: [usize; 2]) -> Self {
        Self::new(&[&[kernel_file!("stencil.h")], files].concat(), block, schedule.group([128, 1]))
            .define("RADIUS", radius)
    }

    /// For a file that uses `kernels/window.h`, with these lanes and rows on a CPU.
    pub(super) fn windowed(file: &'static str, schedule: &Schedule, [lanes, rows]: [usize; 2]) -> Self {
        Self::new(&[kernel_file!("window.h"), file], [schedule.pick(4, lanes), rows], schedule.group([32, 4]))
    }

    pub(super) fn enlarging(self, scale: usize) -> Self {
        Self { scale, ..self }
    }

    pub(super) fn define(mut self, name: &str, value: impl Display) -> Self {
        self.definitions += &format!(" -D {name}={value}");
        self
    }

    pub(super) fn define_code(mut self, name: &str, code: &str) -> Self {
        self.prelude += &format!("#define {name} {code}\n");
        self
    }

    pub(super) fn define_if(self, condition: bool, name: &str) -> Self {
        if condition { self.define(name, 1) } else { self }
    }

    fn define_type(self, name: &str, sample_type: SampleType) -> Self {
        let in_c = match sample_type {
            SampleType::U8 => "uchar",
            SampleType::U16 => "ushort",
            SampleType::I16 => "short",
            SampleType::F32 => "float",
        };
        let kernels = self.define(name, in_c).define(&format!("{name}_BITS"), 8 * sample_type.bytes());
        if !sample_type.is_integer() {
            return kernels;
        }
        let (least, most) = sample_type.limits();
        kernels.define(&format!("{name}_LEAST"), least).define(&format!("{name}_MOST"), most)
    }

    pub fn program(&self, schedule: &Schedule, inputs: &[SampleType], output: SampleType) -> Program {
        let input = inputs[0];
        let with_second =
            inputs[1..].iter().fold(self.clone(), |kernels, second| kernels.define_type("SECOND", *second));
        let walk = schedule.pick(kernel_file!("schedule_gpu.h"), kernel_file!("schedule_cpu.h"));
        let headers = [kernel_file!("vector.h"), walk, kernel_file!("tile.h")];
        let all = (with_second.define_type("IN", input).define_type("OUT", output))
            .define_if(input == output, "SAME_TYPE")
            .define("LANES", self.lanes)
            .define("SOURCE_LANES", self.lanes / self.scale)
            .define("ROWS", self.rows)
            .define("GROUP_WIDTH", self.group[0])
            .define("GROUP_HEIGHT", self.group[1])
            .define("TALLY_SLOTS", TALLY_SLOTS)
            .define("TALLY_SLOT_LENGTH", TALLY_SLOT_LENGTH);
        Program {
            source: self.prelude.clone() + &[&headers[..], &self.files].concat().concat(),
            options: format!("-cl-std=CL1.2{}", all.definitions),
            module: Vec::new(),
        }
    }
}

/// Where a rectangle of an image lies in one of a plan's buffers. Offset and pitch count samples.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub buffer: usize,
    pub sample_type: SampleType,
    pub rect: Rect,
    pub offset: usize,
    pub pitch: usize,
}

impl View {
    fn arguments(self) -> [Argument; 2] {
        let layout = [self.offset, self.pitch, self.rect.width, self.rect.height].map(|number| number as i32);
        [Argument::Buffer(self.buffer), Argument::Int4(layout)]
    }
}

/// Adds one step's launches to a tile's plan.
pub struct TileLaunches<'a> {
    pub plan: &'a mut Plan,
    pub schedule: &'a Schedule,
    pub kernels: &'a Kernels,
    pub program_key: &'a str,
    pub source: View,
    pub second: Option<View>,
    pub target: View,
    pub tally: usize,
    /// The source is the whole input, and the device is to do what `Operation::gather` does on the host.
    pub gathers: bool,
}

impl TileLaunches<'_> {
    pub(super) fn table<T: bytemuck::Pod>(&mut self, values: &[T]) -> Argument {
        Argument::Buffer(self.plan.add_buffer(Buffer::Table(bytemuck::cast_slice(values).into())))
    }

    /// For a table that is too large to send with every tile.
    pub(super) fn shared_table(&mut self, table: &Plane) -> Argument {
        let buffer = Buffer::InPlace { memory: table.handle(), bytes: 0..table.bytes().len(), written: false };
        Argument::Buffer(self.plan.add_buffer(buffer))
    }

    /// The second source, cut to `rect`.
    pub(super) fn second_arguments(&self, rect: Rect) -> Vec<Argument> {
        let cut = |view: View| View {
            offset: view.offset + (rect.y - view.rect.y) * view.pitch + rect.x - view.rect.x,
            rect,
            ..view
        };
        self.second.into_iter().flat_map(|view| cut(view).arguments()).collect()
    }

    pub(super) fn scratch(&mut self, bytes: usize) -> Argument {
        Argument::Buffer(self.plan.add_buffer(Buffer::Scratch { bytes }))
    }

    /// How many groups it takes to cover the target's rows.
    pub(super) fn groups_down(&self) -> usize {
        self.groups_over(self.target.rect.size())[1]
    }

    pub(super) fn groups_over(&self, size: Size) -> [usize; 2] {
        let Kernels { lanes, rows, group, .. } = self.kernels;
        [self.schedule.pick(size.width.div_ceil(lanes * group[0]), 1), size.height.div_ceil(rows * group[1])]
    }

    /// The height and number of strips that keep a CPU's cores busy, for a kernel that has work to do at each one's start.
    pub(super) fn strips(&self, least_height: usize) -> (usize, usize) {
        let rows = self.target.rect.height;
        let height = rows.div_ceil(4 * self.schedule.units).max(least_height);
        (height, rows.div_ceil(height))
    }

    /// For a kernel that walks with `FOR_EACH_BLOCK`.
    pub(super) fn launch_over_blocks(&mut self, kernel: &str, arguments: &[Argument]) {
        self.launch(kernel, self.groups_over(self.target.rect.size()), arguments);
    }

    /// `arguments` follow the `TILE_PARAMETERS`.
    pub(super) fn launch(&mut self, kernel: &str, groups: [usize; 2], arguments: &[Argument]) {
        let (source, target) = (self.source.rect, self.target.rect);
        let shift = |to: usize, from: usize| (to / self.kernels.scale) as i32 - from as i32;
        let shift = Argument::Int2([shift(target.x, source.x), shift(target.y, source.y)]);
        let tile = [self.source.arguments(), self.target.arguments(), [shift, Argument::Buffer(self.tally)]];
        self.plan.launches.push(Launch {
            program: self.program_key.into(),
            kernel: kernel.into(),
            arguments: [tile.as_flattened(), arguments].concat(),
            groups: [groups[0], groups[1], 1],
            group_size: Some(self.kernels.group),
        });
    }
}
