//! The least or greatest value around each pixel, and the steps made of those.

use super::kernels::kernel_file;
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold};
use super::window::{WindowFilter, disk, disk_reaches};
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Operand, Parameter, Parts, Schedule, Step, TileLaunches,
    Value,
};
use crate::opencl::Argument;
use crate::picture::SampleType;

const LARGEST_RADIUS: f64 = 250.0;
const PARAMETERS: &[Parameter] = &[
    Parameter::radius(1.0, LARGEST_RADIUS, 25.0),
    Parameter::new(
        "shape",
        "A disk is dx^2 + dy^2 <= radius^2.",
        Domain::Choice(&["square", "disk"]),
        Value::Choice("square"),
    ),
];

pub static ERODE: Declaration = Declaration {
    name: "erode",
    help: "Shrinks bright things: the least value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=5", "radius=8", "radius=3,shape=disk"],
    bind: |step, input| Ok(Binding::new(in_turn(&[Fold::Least], step, input, step.choice("shape")))),
};

pub static DILATE: Declaration = Declaration {
    name: "dilate",
    help: "Grows bright things: the greatest value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=1"],
    bind: |step, input| Ok(Binding::new(in_turn(&[Fold::Greatest], step, input, step.choice("shape")))),
};

pub static OPEN: Declaration = Declaration {
    name: "open",
    help: "Removes small bright things: erode, then dilate.",
    parameters: PARAMETERS,
    examples: &["radius=2,shape=disk"],
    bind: |step, input| Ok(Binding::new(in_turn(&[Fold::Least, Fold::Greatest], step, input, step.choice("shape")))),
};

pub static CLOSE: Declaration = Declaration {
    name: "close",
    help: "Fills small dark things: dilate, then erode.",
    parameters: PARAMETERS,
    examples: &["radius=2"],
    bind: |step, input| Ok(Binding::new(in_turn(&[Fold::Greatest, Fold::Least], step, input, step.choice("shape")))),
};

pub static SUBTRACT_BACKGROUND: Declaration = Declaration {
    name: "subtract-background",
    help: "Keeps what is smaller than a square, bright on black: x - open(x), or on a light background close(x) - x.",
    parameters: &[
        Parameter::radius(25.0, LARGEST_RADIUS, 100.0),
        Parameter::new(
            "background",
            "What the things of interest lie on.",
            Domain::Choice(&["dark", "light"]),
            Value::Choice("dark"),
        ),
    ],
    examples: &["radius=4"],
    bind: |step, input| {
        let (folds, sign) = match step.choice("background") {
            "dark" => ([Fold::Least, Fold::Greatest], -1.0),
            _ => ([Fold::Greatest, Fold::Least], 1.0),
        };
        let background = in_turn(&folds, step, input, "square");
        Ok(Binding::new(background.then_with(Operand::Input, Formula::Difference { sign })).with_new_range())
    },
};

fn in_turn(folds: &[Fold], step: &Step, input: &Input, shape: &str) -> Parts {
    let (size, radius) = (input.size, step.count("radius"));
    folds.iter().fold(Parts::default(), |parts, &fold| match shape {
        "disk" => parts.then(DiskExtreme { radius, fold }.over(size)),
        _ => parts.then(SquareFold { size, radius, fold }),
    })
}

struct DiskExtreme {
    radius: usize,
    fold: Fold,
}

impl WindowFilter for DiskExtreme {
    fn reach(&self) -> usize {
        self.radius
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        self.fold.of(disk(self.radius).map(|(dx, dy)| at(dx, dy)))
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        let files = [kernel_file!("window.h"), kernel_file!("disk_extreme.cl")];
        Kernels::new(&files, [schedule.pick(2, 16), 1], schedule.group([128, 1]))
            .define_if(self.fold == Fold::Greatest, "DILATE")
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let (lanes, width) = (tile.kernels.lanes, tile.schedule.pick(1024, 2048));
        let pitch = (width + 2 * self.radius).div_ceil(lanes) + 1;
        let lines = Argument::Local { bytes: 2 * pitch * lanes * tile.source.sample_type.bytes() };
        let [radius, own_width, pitch] = [self.radius, width, pitch].map(Argument::int);
        let arguments = [radius, tile.table(&disk_reaches(self.radius)), lines, own_width, pitch];
        tile.launch("disk_extreme", [tile.target.rect().width.div_ceil(width), tile.groups_down()], &arguments);
    }
}
