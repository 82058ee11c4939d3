//! The weights of a separable step along one axis, computed once.

use std::collections::HashMap;
use std::ops::Range;

/// One output is the sum of `weights` times the inputs from `first` on.
pub struct Taps {
    first: isize,
    weights: Vec<f64>,
}

impl Taps {
    pub fn normalised(first: isize, mut weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        for weight in &mut weights {
            *weight /= total;
        }
        Self { first, weights }
    }
}

/// The taps repeat: every `phases.len()` outputs, they have moved on by `stride` inputs.
pub struct AxisWeights {
    pub input_length: usize,
    pub output_length: usize,
    phases: Vec<Taps>,
    stride: usize,
}

/// For each block of outputs: its first input, how many it reads, where its weights start, and padding.
pub type Span = [i32; 4];

impl AxisWeights {
    /// `taps` gets an output's index. Neither end of the taps may move back as it grows.
    pub fn new(input_length: usize, output_length: usize, taps: impl Fn(usize) -> Taps) -> Self {
        let repeats = greatest_common_divisor(input_length, output_length);
        let phases = (0..output_length / repeats).map(taps).collect();
        Self { input_length, output_length, phases, stride: input_length / repeats }
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        for weight in self.phases.iter_mut().flat_map(|taps| &mut taps.weights) {
            *weight *= factor;
        }
        self
    }

    /// The inputs, not yet clamped to the image, and their weights.
    pub fn taps(&self, output: usize) -> (Range<isize>, &[f64]) {
        let Taps { first, weights } = &self.phases[output % self.phases.len()];
        let first = first + (output / self.phases.len() * self.stride) as isize;
        (first..first + weights.len() as isize, weights)
    }

    fn reach(&self, outputs: &Range<usize>) -> Range<isize> {
        self.taps(outputs.start).0.start..self.taps(outputs.end - 1).0.end
    }

    /// Past its ends, an axis repeats them.
    pub fn clamped(&self, input: isize) -> usize {
        input.clamp(0, self.input_length as isize - 1) as usize
    }

    pub fn needs(&self, outputs: Range<usize>) -> Range<usize> {
        let reach = self.reach(&outputs);
        self.clamped(reach.start)..self.clamped(reach.end - 1) + 1
    }

    pub fn most_taps(&self) -> usize {
        self.phases.iter().map(|taps| taps.weights.len()).max().unwrap_or(0)
    }

    pub fn inputs_per_output(&self) -> f64 {
        self.input_length as f64 / self.output_length as f64
    }

    pub fn gain(&self) -> f64 {
        self.phases.iter().map(|taps| taps.weights.iter().map(|weight| weight.abs()).sum()).fold(0.0, f64::max)
    }

    /// How many outputs each input has, if that is a whole number.
    pub fn outputs_per_input(&self) -> Option<usize> {
        (self.stride == 1).then_some(self.phases.len())
    }

    /// For an axis with `outputs_per_input`: every block has the same weights, for each tap a weight per phase.
    /// Inputs count from `origin`, and may lie outside the image.
    pub fn sliding_spans(
        &self,
        outputs: Range<usize>,
        block: usize,
        origin: usize,
        weights: &mut Vec<f32>,
    ) -> Vec<Span> {
        let phases = self.phases.len();
        let offset = weights.len();
        let reach = self.reach(&(0..phases));
        for input in reach.clone() {
            let share =
                |taps: &Taps| usize::try_from(input - taps.first).ok().and_then(|tap| taps.weights.get(tap).copied());
            weights.extend(self.phases.iter().map(|taps| share(taps).unwrap_or(0.0) as f32));
        }
        let start = |first: usize| (first / phases) as i32 + reach.start as i32 - origin as i32;
        outputs
            .step_by(block)
            .map(|first| [start(first), (block / phases + reach.len() - 1) as i32, offset as i32, 0])
            .collect()
    }

    /// Cuts `outputs` into blocks, and appends their matrices to `weights`: for each input, a weight per output.
    /// Inputs count from `origin`, and each span starts and ends on a multiple of `alignment`.
    pub fn matrix_spans(
        &self,
        outputs: Range<usize>,
        block: usize,
        origin: usize,
        alignment: usize,
        weights: &mut Vec<f32>,
    ) -> Vec<Span> {
        let mut shared_matrices = HashMap::new();
        let span = |first: usize| {
            let own = first..outputs.end.min(first + block);
            let reach = self.reach(&own);
            let inputs = self.needs(own.clone());
            let start = (inputs.start - origin) / alignment * alignment;
            let count = (inputs.end - origin).next_multiple_of(alignment) - start;
            let mut append_matrix = || {
                let mut matrix = vec![0.0; count * block];
                for output in own.clone() {
                    let (inputs, shares) = self.taps(output);
                    for (input, share) in inputs.zip(shares) {
                        matrix[(self.clamped(input) - origin - start) * block + output - first] += share;
                    }
                }
                weights.extend(matrix.iter().map(|&weight| weight as f32));
                weights.len() - matrix.len()
            };
            let offset = if reach.len() == inputs.len() && own.len() == block {
                let likeness = (first % self.phases.len(), inputs.start - origin - start);
                *shared_matrices.entry(likeness).or_insert_with(append_matrix)
            } else {
                append_matrix()
            };
            [start as i32, count as i32, offset as i32, 0]
        };
        outputs.clone().step_by(block).map(span).collect()
    }
}

fn greatest_common_divisor(first: usize, second: usize) -> usize {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}
