//! A large result goes to its file in bands, each as soon as it is checked. Fresh memory for all of it would cost
//! more time than most steps.

use super::Pipeline;
use super::pipeline::work;
use crate::error::Result;
use crate::picture::{Plane, Rect};
use crate::steps::{ROW_ALIGNMENT, Shape};

const BAND_BYTES: usize = 16 << 20;
/// A smaller result stays whole, so that several files can be written at once.
const LEAST_BANDS: usize = 4;
/// From the overlap of their inputs.
const MOST_EXTRA_WORK: f64 = 1.1;

/// Gets each band with its first row's number.
type Taker<'a> = &'a dyn Fn(Plane, usize) -> Result<()>;

/// By default there is nobody to take them, and the result stays whole.
#[derive(Default)]
pub struct Bands<'a> {
    taker: Option<Taker<'a>>,
    rows_done: usize,
    /// Among those rows.
    pub clipped: u64,
    pub missing: u64,
}

impl<'a> Bands<'a> {
    pub fn to(taker: Taker<'a>) -> Self {
        Self { taker: Some(taker), ..Self::default() }
    }

    /// Nothing is kept from a device that failed later on.
    pub fn start_over(&mut self, result: Shape) -> Result<()> {
        *self = Self { taker: self.taker, ..Self::default() };
        // The limit on a result's size holds in bands too, or a slip in a scale would fill the disk.
        self.taker.map_or(Ok(()), |_| Plane::check_room(result.size, result.sample_type))
    }

    pub fn next(&self, pipeline: &Pipeline) -> Rect {
        let (whole, bytes) = (pipeline.output().size.whole(), pipeline.output().sample_type.bytes());
        let work_per_row = |rect: Rect| work(&pipeline.stages, rect) / rect.height as f64;
        let is_cheap = |&height: &usize| {
            work_per_row(Rect { y: height, height, ..whole }) <= MOST_EXTRA_WORK * work_per_row(whole)
        };
        let least = BAND_BYTES.div_ceil(whole.width * bytes).next_multiple_of(ROW_ALIGNMENT);
        let heights = std::iter::successors(self.taker.and(Some(least)), |height| Some(2 * height));
        let height = heights.take_while(|height| LEAST_BANDS * height <= whole.height).find(is_cheap);
        Rect::new(whole.columns(), self.rows_done..whole.height.min(self.rows_done + height.unwrap_or(whole.height)))
    }

    pub fn hand_over(&mut self, band: Plane, clipped: u64, missing: u64) -> Result<()> {
        let top = self.rows_done;
        self.rows_done += band.size().height;
        self.clipped += clipped;
        self.missing += missing;
        self.taker.expect("only a taker gets bands")(band, top)
    }
}
