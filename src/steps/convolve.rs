use std::borrow::Cow;

use super::convolve_wide;
use super::kernels::kernel_file;
use super::window::WindowFilter;
use super::{
    Accuracy, Binding, Declaration, Domain, Kernels, Parameter, Parts, Purpose, Schedule, TileLaunches, Value,
};
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::SampleType;

pub static CONVOLVE: Declaration = Declaration {
    name: "convolve",
    title: "Convolve with a matrix",
    purpose: Purpose::Detail,
    help: "Lays your own matrix over each pixel, neither flipped nor normalised. Gives f32.",
    parameters: &[Parameter::new(
        "matrix",
        "Each side is odd, and at most 101.",
        Domain::Text("numbers with spaces between them, and ; between rows"),
        Value::Text(Cow::Borrowed("0 -1 0; -1 5 -1; 0 -1 0")),
    )],
    examples: &["matrix=1 2 0 -1 3; 0 1 -4 0 0; 2 0 0 1 -1"],
    bind: |step, input| {
        let matrix = Matrix::parse(step.text("matrix"))?;
        let binding = if convolve_wide::may_be_quicker(&matrix, input.size) {
            Binding::new(convolve_wide::measured(matrix, input.size, input.sample_type))
        } else {
            Binding::new(Parts::of(matrix.over(input.size)))
        };
        Ok(binding.giving_other_quantity())
    },
};

const LONGEST_SIDE: usize = 101;

#[derive(Clone)]
pub struct Matrix {
    pub weights: Vec<f32>,
    width: usize,
}

impl Matrix {
    fn parse(text: &str) -> Result<Self> {
        let wrong = |cause: String| Error::Usage(format!("convolve's matrix {cause}."));
        let number = |word: &str| match word.parse::<f32>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err(wrong(format!("has {word:?}, which is not a number"))),
        };
        let mut rows: Vec<Vec<f32>> = Vec::new();
        for row in text.split(';').filter(|row| !row.trim().is_empty()) {
            rows.push(row.split_whitespace().map(number).collect::<Result<_>>()?);
        }
        let width = rows.first().map_or(0, Vec::len);
        let height = rows.len();
        if rows.iter().any(|row| row.len() != width) {
            return Err(wrong("has rows of different lengths".into()));
        } else if [width, height].iter().any(|side| side.is_multiple_of(2) || *side > LONGEST_SIDE) {
            return Err(wrong(format!("is {width} x {height}, but each side must be odd and at most {LONGEST_SIDE}")));
        }
        Ok(Self { weights: rows.concat(), width })
    }

    pub fn radii(&self) -> [usize; 2] {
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
