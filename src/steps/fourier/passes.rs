//! Groups the stages of a transform into passes, and makes the tables that their kernels read.

use std::f64::consts::{PI, TAU};

use rayon::prelude::*;

use super::{Grid, radices};

/// Some stages that follow one another, on lines of so many values that are `stride` apart.
pub struct Pass {
    pub length: usize,
    pub stride: usize,
    stages: Vec<Stage>,
}

#[derive(Clone, Copy)]
struct Stage {
    radix: usize,
    /// How far apart the values of a butterfly are.
    distance: usize,
    /// How far apart neighbours along its axis are.
    unit: usize,
}

impl Pass {
    pub fn along_rows(row_waves: usize) -> Self {
        Self::of(&stages_of_axis(row_waves, 1))
    }

    /// The fewest passes with lines no longer than this, and with the longest line as short as it can then be.
    pub fn down_columns(grid: Grid, longest: usize) -> Vec<Self> {
        let [_, height, depth] = grid.0;
        let stages = [stages_of_axis(height / 2, depth), stages_of_axis(depth, 1)].concat();
        let mut passes = Self::cut(&stages, longest);
        loop {
            let longest = passes.iter().map(|pass| pass.length).max().expect("a grid has rows");
            let shorter = Self::cut(&stages, longest - 1);
            if shorter.len() > passes.len() || shorter.iter().any(|pass| pass.length >= longest) {
                return passes;
            }
            passes = shorter;
        }
    }

    fn cut(stages: &[Stage], longest: usize) -> Vec<Self> {
        let mut passes = Vec::new();
        let mut rest = stages;
        while !rest.is_empty() {
            let fits = |count: &usize| Self::of(&rest[..*count]).length <= longest;
            let count = (2..=rest.len()).take_while(fits).last().unwrap_or(1);
            passes.push(Self::of(&rest[..count]));
            rest = &rest[count..];
        }
        passes
    }

    fn of(stages: &[Stage]) -> Self {
        let length = stages.iter().map(|stage| stage.radix).product();
        Self { length, stride: stages[stages.len() - 1].distance, stages: stages.into() }
    }

    pub fn stage_count(&self) -> usize {
        self.stages.len()
    }

    /// As `kernels/fourier.cl` takes them.
    pub fn stage_table(&self) -> Vec<[u32; 4]> {
        let row = |stage: &Stage| {
            let distance = (stage.distance / self.stride) as u32;
            [stage.radix as u32, distance, (1 << 31) / distance + 1, u32::from(stage.distance > stage.unit)]
        };
        self.stages.iter().map(row).collect()
    }

    /// For each of the lines that start within one stride, the factor for each place in it. A stage's factors lie where
    /// its first butterflies' values do, but for their first values, which need none. So no two stages' overlap.
    pub fn twiddles(&self) -> Vec<[f32; 2]> {
        self.table(|first, place| {
            let stage = self.stages.iter().find(|stage| place * self.stride >= stage.distance);
            let Some(stage) = stage else { return 0.0 };
            let position = first + place * self.stride;
            let frequency = position / stage.distance;
            let along_axis = position % stage.distance / stage.unit;
            -TAU * (frequency * along_axis) as f64 / (stage.radix * stage.distance / stage.unit) as f64
        })
    }

    /// For the first pass down the columns: what turns the folded rows, for each place in each line.
    pub fn twists(&self, grid: Grid) -> Vec<[f32; 2]> {
        let [_, height, depth] = grid.0;
        self.table(|first, place| PI * ((first + place * self.stride) / depth) as f64 / height as f64)
    }

    /// For the pass along the rows: what a delay by one value multiplies each place by, once the stages have scrambled them.
    pub fn delays(&self) -> Vec<[f32; 2]> {
        self.table(|_, place| {
            let digit = |stage: &Stage| place / stage.distance % stage.radix;
            let frequency = self.stages.iter().rev().fold(0, |frequency, stage| frequency * stage.radix + digit(stage));
            -TAU * frequency as f64 / self.length as f64
        })
    }

    fn table(&self, angle: impl Fn(usize, usize) -> f64 + Sync) -> Vec<[f32; 2]> {
        let entry = |index: usize| {
            let (sine, cosine) = angle(index / self.length, index % self.length).sin_cos();
            [cosine as f32, sine as f32]
        };
        (0..self.stride * self.length).into_par_iter().with_min_len(4096).map(entry).collect()
    }
}

fn stages_of_axis(length: usize, unit: usize) -> Vec<Stage> {
    let mut distance = length * unit;
    let mut stages = Vec::new();
    for radix in radices(length).expect("a grid has only such lengths") {
        distance /= radix;
        stages.push(Stage { radix, distance, unit });
    }
    stages
}
