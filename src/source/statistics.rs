//! The one way in which steps learn about their whole input: reducers, run over one channel or one page of a source.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{BlockLimits, Cached, Source, plan_blocks};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Plane, Reducer, Region, SampleType, Summary, Swatch, fill_missing};

/// Of a longer channel, a sample comes from so many pages, evenly spread.
const MOST_SAMPLED_PAGES: usize = 32;
/// Of larger pages, it comes from strips that together have about so many pixels.
const MOST_READ_PIXELS: usize = 8 << 20;
const STRIP_ROWS: usize = 16;
const LEAST_STRIPS_PER_PAGE: usize = 8;

/// A value that a step chose for a parameter that was left to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub parameter: &'static str,
    pub value: f64,
}

pub struct Statistics<'a> {
    source: &'a Cached,
    /// Whole pages.
    region: Region,
    control: &'a Control,
    time: Cell<Duration>,
    choices: RefCell<Vec<Choice>>,
}

impl<'a> Statistics<'a> {
    pub fn new(source: &'a Cached, region: Region, control: &'a Control) -> Self {
        Self { source, region, control, time: Cell::default(), choices: RefCell::default() }
    }

    /// The result is kept with the source. It does not depend on the file's format, the limits or the threads.
    pub fn reduce<R: Reducer>(&self) -> Result<Arc<R>> {
        let _reducing = (self.region.page_count() > 1).then(|| self.source.reducing.lock().unwrap());
        if let Some(known) = self.source.reductions.lock().unwrap().get(self.region) {
            return Ok(known);
        }
        let reduced = Arc::new(if R::IS_SAMPLED { self.reduce_sample::<R>()? } else { self.reduce_all()? });
        let extent = self.source.info().extent;
        let mut reductions = self.source.reductions.lock().unwrap();
        let must_keep = reductions.keeps_every_channel && self.region.extent() == extent.with(Axis::C, 1);
        // Those of single pages would pile up over a long stack.
        if must_keep || self.region.page_count() > 1 || extent.page_count() <= MOST_SAMPLED_PAGES {
            reductions.insert(self.region, reduced.clone());
        }
        Ok(reduced)
    }

    /// The one that they are of.
    pub fn channel(&self) -> usize {
        self.region.along(Axis::C).start
    }

    /// The least and the greatest value.
    pub fn range(&self) -> Result<(f64, f64)> {
        Ok(self.reduce::<Summary>()?.range())
    }

    /// For statistics of one page: its pixels, with the missing ones filled.
    pub fn page(&self) -> Result<Arc<Plane>> {
        let page = self.source.read_and_keep(self.region, self.control)?.cut_to(self.region)?;
        if page.sample_type() == SampleType::F32 && self.reduce::<Summary>()?.missing > 0 {
            return Ok(fill_missing(&page, 0, 0)?.plane().clone());
        }
        Ok(page.plane().clone())
    }

    pub fn page_with_missing(&self) -> Result<Arc<Plane>> {
        Ok(self.source.read_and_keep(self.region, self.control)?.cut_to(self.region)?.plane().clone())
    }

    /// Returns `value`, and notes it for the report and the history.
    pub fn choose(&self, parameter: &'static str, value: f64) -> f64 {
        self.choices.borrow_mut().push(Choice { parameter, value });
        value
    }

    /// The choices, and the time that the reducers took.
    pub fn finish(self) -> (Vec<Choice>, Duration) {
        (self.choices.into_inner(), self.time.get())
    }

    fn reduce_all<R: Reducer>(&self) -> Result<R> {
        let may_cut_rows = self.source.is_read_by_rows();
        let parts =
            plan_blocks(self.source, self.region, BlockLimits { may_cut_rows, ..self.source.limits }, self.control)?;
        let mut reduced = R::default();
        for part in parts {
            let block = self.read(part)?;
            let swatches: Vec<Region> = part.pages().map(|page| Region::in_page(page, part.rect())).collect();
            reduced = reduced.merged(self.reduce_swatches(&block, &swatches, self.region.pixel_count()));
        }
        Ok(reduced)
    }

    fn reduce_sample<R: Reducer>(&self) -> Result<R> {
        let swatches = self.swatches();
        let pixel_count = swatches.iter().map(|swatch| swatch.pixel_count()).sum();
        let mut reduced = R::default();
        for part in self.parts_to_read(&swatches)? {
            let inside: Vec<Region> = swatches.iter().copied().filter(|&swatch| part.contains(swatch)).collect();
            if !inside.is_empty() {
                let block = self.read(part)?;
                reduced = reduced.merged(self.reduce_swatches(&block, &inside, pixel_count));
            }
        }
        Ok(reduced)
    }

    /// What is slow to get is kept, since the step is about to read it again.
    fn read(&self, part: Region) -> Result<Block> {
        self.control.check()?;
        match self.source.is_read_by_rows() {
            true => self.source.read(part, self.control),
            false => self.source.read_and_keep(part, self.control),
        }
    }

    fn reduce_swatches<R: Reducer>(&self, block: &Block, swatches: &[Region], pixel_count: usize) -> R {
        let start = Instant::now();
        let whole = self.region;
        let reduce = |region: &Region| {
            let page = region.page(0);
            let seed = (whole.index_of(page) as u64) << 32 | region.rect().y as u64;
            R::of(&Swatch {
                plane: block.plane(),
                rect: block.locate(page, region.rect()),
                of_pixels: pixel_count,
                seed,
            })
        };
        let parts: Vec<R> = swatches.par_iter().map(reduce).collect();
        let reduced = parts.into_iter().fold(R::default(), R::merged);
        self.time.set(self.time.get() + start.elapsed());
        reduced
    }

    /// The pages or strips that a sample is drawn from.
    fn swatches(&self) -> Vec<Region> {
        let page_count = self.region.page_count();
        let sampled_count = page_count.min(MOST_SAMPLED_PAGES);
        let whole = self.region.rect();
        let strip_count = (MOST_READ_PIXELS / (sampled_count * STRIP_ROWS * whole.width)).max(LEAST_STRIPS_PER_PAGE);
        let mut random = fastrand::Rng::with_seed(0);
        let mut swatches = Vec::new();
        // Each comes from a place by chance within its share, so that no rhythm in the data is always missed.
        for share in 0..sampled_count {
            let index = random.usize(share * page_count / sampled_count..(share + 1) * page_count / sampled_count);
            let page = Region::in_page(self.region.page(index), whole);
            if strip_count * STRIP_ROWS >= whole.height {
                swatches.push(page);
                continue;
            }
            for strip in 0..strip_count {
                let end = (strip + 1) * whole.height / strip_count;
                let top = random.usize(strip * whole.height / strip_count..=end - STRIP_ROWS);
                swatches.push(page.with(Axis::Y, top..top + STRIP_ROWS));
            }
        }
        swatches
    }

    fn parts_to_read(&self, swatches: &[Region]) -> Result<Vec<Region>> {
        if self.source.is_read_by_rows() {
            return Ok(swatches.into());
        }
        let mut pages: Vec<Region> = swatches.iter().map(|swatch| swatch.with_rect(self.region.rect())).collect();
        pages.dedup();
        // Where a step reads across pages, or few are left out, all of them together are quicker than these one by one.
        let one_by_one = pages.len() as f64 * self.source.footprint(pages[pages.len() / 2], self.control)?.cost;
        if self.source.footprint(self.region, self.control)?.cost > 2.0 * one_by_one {
            return Ok(pages);
        }
        plan_blocks(self.source, self.region, BlockLimits { may_cut_rows: false, ..self.source.limits }, self.control)
    }
}
