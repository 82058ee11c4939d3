use std::sync::Arc;
use std::sync::Mutex;

use super::sums::Sums;
use crate::steps::ROW_ALIGNMENT;

/// Of a 3 x 3 layer.
pub struct Weights {
    pub inputs: usize,
    pub outputs: usize,
    /// No output exceeds this many times the largest value that the layer reads.
    pub gain: f64,
    /// By output, then row and column of the tap, then input.
    values: Vec<f32>,
    tables: Mutex<Vec<(Sums, Arc<[u32]>)>>,
}

impl Weights {
    /// Kernels work on several outputs at a time, so there are zeros past the last.
    pub fn at(&self, output: usize, dy: usize, dx: usize, input: usize) -> f32 {
        self.values.get((9 * output + 3 * dy + dx) * self.inputs + input).copied().unwrap_or(0.0)
    }

    /// As a kernel reads them.
    pub fn table(&self, sums: Sums) -> Arc<[u32]> {
        let mut tables = self.tables.lock().unwrap();
        if let Some((_, table)) = tables.iter().find(|(known, _)| *known == sums) {
            return table.clone();
        }
        let table: Arc<[u32]> = sums.arrange(self).into();
        tables.push((sums, table.clone()));
        table
    }
}

/// What is left to read of a model's file.
pub struct Words(std::slice::Iter<'static, [u8; 2]>);

impl Words {
    pub fn new(bytes: &'static [u8]) -> Self {
        Self(bytes.as_chunks().0.iter())
    }

    fn word(&mut self) -> u16 {
        u16::from_le_bytes(*self.0.next().expect("a model's file is whole"))
    }

    /// Its length comes first.
    pub fn list(&mut self) -> Vec<usize> {
        (0..self.word()).map(|_| self.word().into()).collect()
    }

    /// Each is a bfloat16, which is the upper half of an f32.
    pub fn floats(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| f32::from_bits(u32::from(self.word()) << 16)).collect()
    }

    pub fn weights(&mut self, inputs: usize, outputs: usize) -> Weights {
        let values = self.floats(9 * inputs * outputs);
        let gain = gain_of(&values, 9 * inputs);
        // A tile's first row must be a pixel's first feature.
        let outputs = outputs.next_multiple_of(ROW_ALIGNMENT);
        Weights { inputs, outputs, gain, values, tables: Mutex::default() }
    }
}

/// It allows for a difference in place of each value, and for a value that is added to the sum.
pub fn gain_of(weights: &[f32], per_output: usize) -> f64 {
    let reach = |of_output: &[f32]| of_output.iter().map(|weight| weight.abs()).sum::<f32>();
    1.0 + 2.0 * f64::from(weights.chunks(per_output).map(reach).fold(0.0, f32::max))
}
