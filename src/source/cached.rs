//! Keeps the pages of a source that would be slow to get twice, and the statistics that were gathered from it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::reductions::{EncodedReductions, Reductions};
use super::spill::Spill;
use super::{Access, BlockLimits, Footprint, Matches, Source, Tracking, plan_blocks};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Info, PagePosition, Region};

const MOST_KEPT_BYTES: usize = 256 << 20;
/// The bands of one page are still being read when those of the next begin.
const LEAST_KEPT_BLOCKS: usize = 2;
/// Pages that came faster than this are got again, since a temporary file would be no quicker.
const SPILL_BYTES_PER_SECOND: f64 = 500e6;

pub struct Cached {
    source: Arc<dyn Source>,
    pub(super) limits: BlockLimits,
    kept: Mutex<Kept>,
    /// Held while pages are fetched to be kept, so that two threads do not both fetch them.
    fetching: Mutex<()>,
    pub(super) reductions: Mutex<Reductions>,
    /// Held while a channel is reduced, so that two threads do not both read it.
    pub(super) reducing: Mutex<()>,
    pub(super) tracks: Mutex<Vec<(Tracking, Matches)>>,
}

/// What is known of a source's pixels, as plain data.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gathered {
    reductions: EncodedReductions,
    tracks: Vec<(Tracking, Matches)>,
}

#[derive(Default)]
struct Kept {
    /// Each is of whole pages. The oldest is first.
    blocks: VecDeque<KeptBlock>,
    spill: Spill,
}

struct KeptBlock {
    block: Block,
    is_worth_spilling: bool,
}

impl Cached {
    pub fn new(source: Arc<dyn Source>, limits: BlockLimits) -> Arc<Self> {
        Arc::new(Self {
            source,
            limits,
            kept: Mutex::default(),
            fetching: Mutex::default(),
            reductions: Mutex::default(),
            reducing: Mutex::default(),
            tracks: Mutex::default(),
        })
    }

    /// From now on, `gathered` will have the statistics of every channel, however many there are.
    pub fn keep_every_channel(&self) {
        self.reductions.lock().unwrap().keeps_every_channel = true;
    }

    pub fn gathered(&self) -> Gathered {
        Gathered { reductions: self.reductions.lock().unwrap().encode(), tracks: self.tracks.lock().unwrap().clone() }
    }

    /// Takes over what was gathered from the same image elsewhere.
    pub fn adopt(&self, gathered: Gathered) {
        self.reductions.lock().unwrap().adopted = gathered.reductions;
        *self.tracks.lock().unwrap() = gathered.tracks;
    }

    /// Whether to ask it for just the rows that are needed, and not for whole pages to keep.
    pub(super) fn is_read_by_rows(&self) -> bool {
        match self.access() {
            Access::Direct => true,
            Access::Computed => self.info().page_bytes() > MOST_KEPT_BYTES,
            Access::WholePages => false,
        }
    }

    /// Reads whole pages, and keeps them for later reads while there is room.
    pub fn read_and_keep(&self, region: Region, control: &Control) -> Result<Block> {
        let _fetching = self.fetching.lock().unwrap();
        let pages = self.whole_pages(region);
        if self.kept.lock().unwrap().has_all(pages) {
            return self.assemble(pages, control);
        }
        self.fetch(pages, false, control)
    }

    fn whole_pages(&self, region: Region) -> Region {
        region.with_rect(self.info().extent.page_size().whole())
    }

    fn fetch(&self, pages: Region, must_stay: bool, control: &Control) -> Result<Block> {
        let start = Instant::now();
        let block = self.source.read(pages, control)?;
        let was_slow = start.elapsed().as_secs_f64() > block.plane().bytes().len() as f64 / SPILL_BYTES_PER_SECOND;
        let is_worth_spilling = must_stay || was_slow && self.access() != Access::Direct;

        let mut kept = self.kept.lock().unwrap();
        kept.blocks.push_back(KeptBlock { block: block.clone(), is_worth_spilling });
        while kept.blocks.len() > LEAST_KEPT_BLOCKS && kept.bytes() > MOST_KEPT_BYTES.min(self.limits.most_bytes) {
            let oldest = kept.blocks.pop_front().expect("there are several");
            if oldest.is_worth_spilling {
                kept.spill.add(&oldest.block)?;
            }
        }
        Ok(block)
    }

    /// For some rows of pages that only come whole. The other rows will be asked for next, so the pages are kept.
    fn read_rows(&self, region: Region, control: &Control) -> Result<Block> {
        let _fetching = self.fetching.lock().unwrap();
        let pages = self.whole_pages(region);
        if pages.page_count() == 1 && !self.kept.lock().unwrap().has_all(pages) {
            let block = self.fetch(pages, false, control)?;
            // The bands of a single page are read in turn, and then it is done with.
            self.kept.lock().unwrap().blocks.back_mut().expect("just kept").is_worth_spilling = false;
            return Ok(block);
        }
        let limits = BlockLimits { may_cut_rows: false, ..self.limits };
        let absent = self.kept.lock().unwrap().absent_runs(pages);
        for run in absent {
            for part in plan_blocks(&*self.source, run, limits, control)? {
                self.fetch(part, true, control)?;
            }
        }
        self.assemble(region, control)
    }

    /// From the pages that are kept, and from the source for the others.
    fn assemble(&self, region: Region, control: &Control) -> Result<Block> {
        let kept = self.kept.lock().unwrap();
        if let Some(covering) = kept.blocks.iter().find(|kept| kept.block.region().contains(region)) {
            return Ok(covering.block.clone());
        }
        let rows = region.with(Axis::X, 0..self.info().extent.along(Axis::X));
        let mut block = Block::new(rows, self.info().sample_type)?;
        for KeptBlock { block: part, .. } in &kept.blocks {
            block.copy_from(part);
        }
        kept.spill.copy_to(&mut block)?;
        let absent = kept.absent_runs(rows);
        drop(kept);
        for run in absent {
            block.copy_from(&self.source.read(run, control)?);
        }
        Ok(block)
    }
}

impl Source for Cached {
    fn info(&self) -> &Info {
        self.source.info()
    }

    fn access(&self) -> Access {
        self.source.access()
    }

    fn chunk(&self) -> Extent {
        self.source.chunk()
    }

    fn read(&self, region: Region, control: &Control) -> Result<Block> {
        let is_part_of_pages = region != self.whole_pages(region);
        if is_part_of_pages && self.access() == Access::WholePages {
            return self.read_rows(region, control);
        }
        let absent = self.kept.lock().unwrap().absent_runs(region);
        if absent.is_empty() {
            return self.assemble(region, control);
        }
        if absent.iter().map(|run| run.page_count()).sum::<usize>() == region.page_count() {
            return self.source.read(region, control);
        }
        // Where a step reads across pages, the gaps between the kept ones can cost more than the whole.
        let mut cost_of_gaps = 0.0;
        for run in absent {
            cost_of_gaps += self.source.footprint(run, control)?.cost;
        }
        if self.access() != Access::Direct && cost_of_gaps < self.source.footprint(region, control)?.cost {
            self.assemble(region, control)
        } else {
            self.source.read(region, control)
        }
    }

    fn footprint(&self, region: Region, control: &Control) -> Result<Footprint> {
        self.source.footprint(region, control)
    }
}

impl Kept {
    fn bytes(&self) -> usize {
        self.blocks.iter().map(|kept| kept.block.plane().bytes().len()).sum()
    }

    fn has(&self, page: PagePosition) -> bool {
        self.spill.has(page) || self.blocks.iter().any(|kept| kept.block.region().has_page(page))
    }

    fn has_all(&self, region: Region) -> bool {
        region.pages().all(|page| self.has(page))
    }

    /// The pages of the region that are not kept, in runs along its longest axis.
    fn absent_runs(&self, region: Region) -> Vec<Region> {
        let axis = region.longest_page_axis();
        let mut runs: Vec<Region> = Vec::new();
        for line in region.lines_along(axis) {
            let pages: Vec<PagePosition> = line.pages().filter(|&page| !self.has(page)).collect();
            for run in pages.chunk_by(|page, next| next.along(axis) == page.along(axis) + 1) {
                let first = run[0].along(axis);
                runs.push(line.with(axis, first..first + run.len()));
            }
        }
        runs
    }
}
