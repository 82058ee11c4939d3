//! Cuts a result into tiles by halving. It works lazily, so that the limits can follow what the device shows.

use super::pipeline::{Stage, footprint, work};
use crate::picture::Rect;
use crate::steps::{COLUMN_ALIGNMENT, ROW_ALIGNMENT};

/// A longer chain reuses its buffers.
const MOST_LIVE_IMAGES: usize = 5;

pub struct Tiler<'a> {
    stages: &'a [Stage],
    /// The next tile is last.
    pending: Vec<Rect>,
    /// Keeps launches short.
    pub most_work: f64,
    /// Keeps the buffers between steps small.
    pub most_pixels_between_steps: usize,
}

impl<'a> Tiler<'a> {
    pub fn new(stages: &'a [Stage], whole: Rect, most_work: f64) -> Self {
        Self { stages, pending: vec![whole], most_work, most_pixels_between_steps: usize::MAX }
    }

    pub fn put_back(&mut self, tile: Rect) {
        self.pending.push(tile);
    }

    /// Puts back the halves of a tile that does not fit in memory. False if they would need about as much.
    pub fn put_back_halves(&mut self, tile: Rect) -> bool {
        let halves = self.halves(tile, |first| self.pixels(first) < 0.95 * self.pixels(tile));
        halves.inspect(|&[first, second]| self.pending.extend([second, first])).is_some()
    }

    fn pixels(&self, tile: Rect) -> f64 {
        footprint(self.stages, tile).iter().map(|rect| rect.area() as f64).sum()
    }

    /// Whole rows are faster to walk and to move, so they are cut only when that saves much overlap.
    fn halves(&self, tile: Rect, suits_as_first: impl Fn(Rect) -> bool) -> Option<[Rect; 2]> {
        let (columns, rows) = (tile.columns(), tile.rows());
        // A known-answer test can end in a layer, whose row of pixels is a row for each channel.
        let channels = self.stages.last().map_or(1, |last| last.operation.channels());
        let height = tile.height / channels;
        let y = tile.y + channels * (height / 2).next_multiple_of(if height >= 96 { 24 } else { ROW_ALIGNMENT });
        let x = tile.x + (tile.width / 2).next_multiple_of(COLUMN_ALIGNMENT);
        let stacked = [Rect::new(columns.clone(), rows.start..y), Rect::new(columns.clone(), y..rows.end)];
        let side_by_side = [Rect::new(columns.start..x, rows.clone()), Rect::new(x..columns.end, rows)];
        let cost = |(halves, bias): &([Rect; 2], f64)| bias * (self.pixels(halves[0]) + self.pixels(halves[1]));
        let possible = [(stacked, 1.0), (side_by_side, 1.1)].into_iter();
        let possible =
            possible.filter(|(halves, _)| halves.iter().all(|half| half.area() > 0) && suits_as_first(halves[0]));
        possible.min_by(|a, b| cost(a).total_cmp(&cost(b))).map(|(halves, _)| halves)
    }

    /// How much more work, from overlap, is worth paying to halve this tile.
    fn worthwhile_overhead(&self, tile: Rect) -> f64 {
        let between = footprint(self.stages, tile).into_iter().take(self.stages.len()).skip(1);
        if work(self.stages, tile) > self.most_work {
            1.5
        } else if between.take(MOST_LIVE_IMAGES).map(Rect::area).sum::<usize>() > self.most_pixels_between_steps {
            1.05
        } else {
            0.0
        }
    }
}

impl Iterator for Tiler<'_> {
    type Item = Rect;

    fn next(&mut self) -> Option<Rect> {
        let mut tile = self.pending.pop()?;
        while let Some([first, second]) = self.halves(tile, |_| true)
            && work(self.stages, first) + work(self.stages, second)
                < self.worthwhile_overhead(tile) * work(self.stages, tile)
        {
            self.pending.push(second);
            tile = first;
        }
        Some(tile)
    }
}
