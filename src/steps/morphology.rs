//! The least or greatest value around each pixel, and the steps made of those.

use super::launch::kernel_file;
use super::pointwise::Formula;
use super::window::{disk, disk_reaches};
use super::{
    Accuracy, Declaration, Domain, Input, Kernels, Operation, Parameter, Parts, Schedule, Step, TileLaunches, Value,
};
use crate::opencl::Argument;
use crate::picture::{Patch, Placement, Rect, SampleType, Size};

const LARGEST_RADIUS: f64 = 250.0;
const PARAMETERS: &[Parameter] = &[
    Parameter::radius(1.0, LARGEST_RADIUS, 25.0),
    Parameter {
        name: "shape",
        help: "A disk is dx^2 + dy^2 <= radius^2.",
        domain: Domain::Choice(&["square", "disk"]),
        default: Value::Choice("square"),
    },
];

pub static ERODE: Declaration = Declaration {
    name: "erode",
    help: "Shrinks bright things: the least value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=5", "radius=3,shape=disk"],
    bind: |step, input| Ok(in_turn(&[Pick::Least], step, input, step.choice("shape"))),
};

pub static DILATE: Declaration = Declaration {
    name: "dilate",
    help: "Grows bright things: the greatest value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=1"],
    bind: |step, input| Ok(in_turn(&[Pick::Greatest], step, input, step.choice("shape"))),
};

pub static OPEN: Declaration = Declaration {
    name: "open",
    help: "Removes small bright things: erode, then dilate.",
    parameters: PARAMETERS,
    examples: &["radius=2,shape=disk"],
    bind: |step, input| Ok(in_turn(&[Pick::Least, Pick::Greatest], step, input, step.choice("shape"))),
};

pub static CLOSE: Declaration = Declaration {
    name: "close",
    help: "Fills small dark things: dilate, then erode.",
    parameters: PARAMETERS,
    examples: &["radius=2"],
    bind: |step, input| Ok(in_turn(&[Pick::Greatest, Pick::Least], step, input, step.choice("shape"))),
};

pub static SUBTRACT_BACKGROUND: Declaration = Declaration {
    name: "subtract-background",
    help: "Keeps what is smaller than a square, bright on black: x - open(x), or on a light background close(x) - x.",
    parameters: &[
        Parameter::radius(25.0, LARGEST_RADIUS, 100.0),
        Parameter {
            name: "background",
            help: "What the things of interest lie on.",
            domain: Domain::Choice(&["dark", "light"]),
            default: Value::Choice("dark"),
        },
    ],
    examples: &["radius=4"],
    bind: |step, input| {
        let (picks, sign) = match step.choice("background") {
            "dark" => ([Pick::Least, Pick::Greatest], -1.0),
            _ => ([Pick::Greatest, Pick::Least], 1.0),
        };
        Ok(in_turn(&picks, step, input, "square")
            .then_with(Parts::INPUT, Formula::Difference { sign }.over(input.size)))
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Pick {
    Least,
    Greatest,
}

fn in_turn(picks: &[Pick], step: &Step, input: &Input, shape: &str) -> Parts {
    let extreme =
        |pick: &Pick| Extreme { size: input.size, radius: step.count("radius"), pick: *pick, is_disk: shape == "disk" };
    picks.iter().map(extreme).fold(Parts::default(), Parts::then)
}

struct Extreme {
    size: Size,
    radius: usize,
    pick: Pick,
    is_disk: bool,
}

impl Extreme {
    fn of(&self, values: impl Iterator<Item = f64>) -> f64 {
        values.reduce(if self.pick == Pick::Least { f64::min } else { f64::max }).expect("a window is never empty")
    }
}

impl Operation for Extreme {
    fn placement(&self) -> Placement {
        Placement::unmoved(self.size)
    }

    fn needs(&self, output: Rect) -> Rect {
        output.grown(self.radius, self.size)
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        let (input, offsets) = (inputs[0], || -(self.radius as isize)..=self.radius as isize);
        if self.is_disk {
            return Patch::from_fn(output, |x, y| self.of(disk(self.radius).map(|(dx, dy)| input.at(x + dx, y + dy))));
        }
        let wider = Rect::new(self.needs(output).columns(), output.rows());
        let down = Patch::from_fn(wider, |x, y| self.of(offsets().map(|dy| input.at(x, y + dy))));
        Patch::from_fn(output, |x, y| self.of(offsets().map(|dx| down.at(x + dx, y))))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        (4 * self.radius * if self.is_disk { self.radius } else { 1 }) as f64
    }

    fn kernels(&self, schedule: &Schedule, input: SampleType) -> Kernels {
        let (file, cpu_lanes) =
            (kernel_file!("morphology.cl"), if input.is_integer() { 16 } else { schedule.register_lanes });
        let kernels = match self.is_disk {
            true => Kernels::windowed(file, schedule, [16, 1]).define("DISK", 1),
            false => Kernels::new(&[file], [schedule.pick(4, cpu_lanes), 8], schedule.group([128, 1])),
        };
        kernels.define_if(self.pick == Pick::Greatest, "DILATE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let radius = Argument::Int(self.radius as i32);
        if self.is_disk {
            let reaches = tile.table(&disk_reaches(self.radius));
            return tile.launch_over_blocks("morphology", &[radius, reaches]);
        }
        let (lanes, width) = (tile.kernels.lanes, tile.target.rect.width);
        let (margins, column_bytes) =
            (2 * self.radius.next_multiple_of(lanes), tile.kernels.rows * tile.source.sample_type.bytes());
        // The CPU's length is an odd number of cache lines, which keeps the lines in different cache sets.
        let wanted = (4 * margins).next_multiple_of(512).max(tile.schedule.pick(512, 4096 + 160));
        let room = tile.schedule.local_bytes / column_bytes / lanes * lanes;
        let length = wanted.min(room).min(margins + width.next_multiple_of(lanes)).max(margins + lanes);
        let arguments = [radius, Argument::Local { bytes: length * column_bytes }, Argument::Int(length as i32)];
        tile.launch("morphology", [width.div_ceil(length - margins), tile.groups_down()], &arguments);
    }
}
