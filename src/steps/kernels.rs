//! An operation's OpenCL program: its files, and the macros that they are built with.

use std::fmt::Display;

use super::Schedule;
use super::launch::{TALLY_SLOT_LENGTH, TALLY_SLOTS};
use crate::opencl::Program;
use crate::picture::SampleType;

/// Embeds a file of `kernels/` so that build logs name it.
macro_rules! kernel_file {
    ($name:literal) => {
        concat!("#line 1 \"", $name, "\"\n", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))
    };
}
pub(super) use kernel_file;

/// An operation's source, and the block of pixels that it works on at a time.
#[derive(Clone, Debug)]
pub struct Kernels {
    pub(super) lanes: usize,
    pub(super) rows: usize,
    pub(super) group: [usize; 2],
    /// Target pixels to a source pixel, where a stencil enlarges.
    pub(super) scale: usize,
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

    /// For a kernel that is launched with `launch_with_page_table`.
    pub(super) fn with_page_table(self) -> Self {
        self.define("PAGE_TABLE", 1)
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

    pub(super) fn defines(&self, name: &str) -> bool {
        self.definitions.contains(&format!(" -D {name}="))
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
        let mut all = self
            .clone()
            .define_type("IN", input)
            .define_type("OUT", output)
            .define_if(input == output, "SAME_TYPE")
            .define("LANES", self.lanes)
            .define("SOURCE_LANES", self.lanes / self.scale)
            .define("ROWS", self.rows)
            .define("GROUP_WIDTH", self.group[0])
            .define("GROUP_HEIGHT", self.group[1])
            .define("TALLY_SLOTS", TALLY_SLOTS)
            .define("TALLY_SLOT_LENGTH", TALLY_SLOT_LENGTH);
        if let Some(&second) = inputs.get(1) {
            all = all.define_type("SECOND", second);
        }
        let walk = schedule.pick(kernel_file!("schedule_gpu.h"), kernel_file!("schedule_cpu.h"));
        let mut source = self.prelude.clone();
        source.extend([kernel_file!("vector.h"), walk, kernel_file!("tile.h")]);
        source.extend(self.files.iter().copied());
        Program { source, options: format!("-cl-std=CL1.2{}", all.definitions), module: Vec::new() }
    }
}
