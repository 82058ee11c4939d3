use std::borrow::Cow;

use super::launch::kernel_file;
use super::window::WindowFilter;
use super::{Accuracy, Declaration, Domain, Kernels, Parameter, Parts, Schedule, TileLaunches, Value};
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static CONVOLVE: Declaration = Declaration {
    name: "convolve",
    help: "Lays your own matrix over each pixel, neither flipped nor normalised. Gives f32.",
    parameters: &[Parameter {
        name: "matrix",
        help: "Each side is odd, and at most 101.",
        domain: Domain::Text("numbers with spaces between them, and ; between rows"),
        default: Value::Text(Cow::Borrowed("0 -1 0; -1 5 -1; 0 -1 0")),
    }],
    examples: &["matrix=1 2 0 -1 3; 0 1 -4 0 0; 2 0 0 1 -1"],
    bind: |step, input| Ok(Parts::of(Matrix::parse(step.text("matrix"))?.over(input.size)).giving_float()),
};

const LONGEST_SIDE: usize = 101;

struct Matrix {
    weights: Vec<f32>,
    width: usize,
}

impl Matrix {
    fn parse(text: &str) -> Result<Self> {
        let wrong = |cause: String| Error::Usage(format!("convolve's matrix {cause}."));
        let number = |word: &str| {
            word.parse()
                .ok()
                .filter(|number: &f32| number.is_finite())
                .ok_or_else(|| wrong(format!("has {word:?}, which is not a number")))
        };
        let rows = text
            .split(';')
            .filter(|row| !row.trim().is_empty())
            .map(|row| row.split_whitespace().map(number).collect());
        let rows: Vec<Vec<f32>> = rows.collect::<Result<_>>()?;
        let (width, height) = (rows.first().map_or(0, Vec::len), rows.len());
        if rows.iter().any(|row| row.len() != width) {
            return Err(wrong("has rows of different lengths".into()));
        } else if [width, height].iter().any(|side| side.is_multiple_of(2) || *side > LONGEST_SIDE) {
            return Err(wrong(format!("is {width} x {height}, but each side must be odd and at most {LONGEST_SIDE}")));
        }
        Ok(Self { weights: rows.concat(), width })
    }

    fn radii(&self) -> [usize; 2] {
        [self.width / 2, self.weights.len() / self.width / 2]
    }
}

impl WindowFilter for Matrix {
    fn reach(&self) -> usize {
        self.radii()[0].max(self.radii()[1])
    }

    fn value(&self, at: impl Fn(isize, isize) -> f64) -> f64 {
        let [across, down] = self.radii().map(|radius| radius as isize);
        let offsets = (-down..=down).flat_map(|dy| (-across..=across).map(move |dx| (dx, dy)));
        offsets.zip(&self.weights).map(|((dx, dy), &weight)| f64::from(weight) * at(dx, dy)).sum()
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Rounded { gain: self.weights.iter().map(|weight| f64::from(weight.abs())).sum() }
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::windowed(kernel_file!("convolve.cl"), schedule, [16, 1])
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let arguments = [tile.table(&self.weights), Argument::Int2(self.radii().map(|radius| radius as i32))];
        tile.launch_over_blocks("convolve", &arguments);
    }
}
