//! Goes through the frames of a source, a few at a time, and finds where each lies.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Access, BlockLimits, Cached, Source, plan_blocks};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Frame, Match, MotionModel, Region, SampleType, Template};

/// With several frames for each, the cores seldom wait for one another.
const FRAMES_PER_THREAD: usize = 3;
/// A frame's levels and its template take about so much for each pixel, besides the frame itself.
const BYTES_PER_PIXEL: usize = 2;

/// For each frame, where the scene of the first lies in it, unless it could not be placed.
pub type Matches = Arc<[Option<Match>]>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    pub axis: Axis,
    /// From 0.
    pub channel: usize,
    pub model: MotionModel,
    /// Whether each frame is matched with the last one that was placed, and not with the first.
    pub follows_previous: bool,
}

impl Tracking {
    /// Roughly how many operations it takes. Most of those for a small frame are spent on a fixed number of points.
    pub fn work(self, extent: Extent) -> f64 {
        let area = extent.page_size().area() as f64;
        let pages = (extent.page_count() / extent.along(Axis::C)) as f64;
        30.0 * area * pages + 3000.0 * area.min(2e5) * extent.along(self.axis) as f64
    }
}

/// The frame that the next is matched with.
struct Anchor {
    index: usize,
    template: Template,
    found: Match,
}

impl Cached {
    /// The answer is kept with the source. It does not depend on the limits or the threads.
    pub fn track(&self, tracking: Tracking, control: &Control) -> Result<Matches> {
        let mut known = self.tracks.lock().unwrap();
        if let Some((_, matches)) = known.iter().find(|(own, _)| *own == tracking) {
            return Ok(matches.clone());
        }
        let matches = Tracker { source: self, tracking, control }.run()?;
        known.push((tracking, matches.clone()));
        Ok(matches)
    }
}

struct Tracker<'a> {
    source: &'a Cached,
    tracking: Tracking,
    control: &'a Control,
}

impl Tracker<'_> {
    fn run(&self) -> Result<Matches> {
        let info = self.source.info();
        let count = info.extent.along(self.tracking.axis);
        let frame_bytes = info.page_bytes() + BYTES_PER_PIXEL * info.extent.page_size().area();
        let at_once =
            (self.source.limits.most_bytes / frame_bytes).clamp(1, FRAMES_PER_THREAD * rayon::current_num_threads());

        let first = self.read(0..1)?;
        let template = Template::new(&self.frames_in(&first, 0..1)?[0], self.tracking.model);
        let mut anchor = Anchor { index: 0, template, found: Match::default() };
        let mut matches = vec![Some(anchor.found)];
        for start in (1..count).step_by(at_once) {
            let indices = start..count.min(start + at_once);
            let block = self.read(indices.clone())?;
            let frames = self.frames_in(&block, indices)?;
            if self.tracking.follows_previous {
                matches.extend(self.follow(&frames, start, &mut anchor)?);
            } else {
                matches.extend(self.on_all_cores(frames.len(), |index| anchor.template.find_in(&frames[index]))?);
            }
            self.control.set_progress(matches.len(), count);
        }
        Ok(matches.into())
    }

    /// Each frame is matched with the one before it side by side, and again only if that one could not be placed.
    fn follow(&self, frames: &[Frame], start: usize, anchor: &mut Anchor) -> Result<Vec<Option<Match>>> {
        let templates = self.on_all_cores(frames.len(), |index| Template::new(&frames[index], self.tracking.model))?;
        let steps = self.on_all_cores(frames.len(), |index| {
            index.checked_sub(1).map_or(&anchor.template, |previous| &templates[previous]).find_in(&frames[index])
        })?;
        let mut matches = Vec::new();
        for (index, (template, step)) in (start..).zip(templates.into_iter().zip(steps)) {
            self.control.check()?;
            let had_anchor = index == start || anchor.index + 1 == index;
            let step = if had_anchor { step } else { anchor.template.find_in(&frames[index - start]) };
            let found = step.map(|step| anchor.found.followed_by(step));
            if let Some(found) = found {
                *anchor = Anchor { index, template, found };
            }
            matches.push(found);
        }
        Ok(matches)
    }

    fn on_all_cores<T: Send>(&self, count: usize, work: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
        (0..count).into_par_iter().with_max_len(1).map(|index| self.control.check().map(|()| work(index))).collect()
    }

    /// One page for each of these frames.
    fn pages_of(&self, frames: Range<usize>) -> Region {
        let Tracking { axis, channel, .. } = self.tracking;
        let page = Region::from(self.source.info().extent.page_size().whole());
        page.with(Axis::C, channel..channel + 1).with(axis, frames)
    }

    fn frames_in<'a>(&self, block: &'a Block, frames: Range<usize>) -> Result<Vec<Frame<'a>>> {
        let pages = self.pages_of(frames);
        self.on_all_cores(pages.page_count(), |index| {
            Frame::new(block.plane(), block.locate(pages.page(index), pages.rect()))
        })
    }

    /// A frame that is a volume becomes the mean of its slices.
    fn read(&self, frames: Range<usize>) -> Result<Block> {
        let pages = self.pages_of(frames);
        let slices = self.source.info().extent.along(Axis::Z);
        if self.tracking.axis == Axis::Z || slices == 1 {
            return self.read_pages(pages);
        }
        let mut block = Block::new(pages, SampleType::F32)?;
        let means = block.plane_mut().samples_mut::<f32>().chunks_exact_mut(pages.rect().area());
        for (page, means) in pages.pages().zip(means) {
            self.average(Region::in_page(page, pages.rect()).with(Axis::Z, 0..slices), means)?;
        }
        Ok(block)
    }

    fn average(&self, volume: Region, means: &mut [f32]) -> Result<()> {
        let width = volume.rect().width;
        let mut counts = vec![0.0; means.len()];
        means.fill(0.0);
        let limits = BlockLimits { may_cut_rows: false, ..self.source.limits };
        for part in plan_blocks(self.source, volume, limits, &self.control.part(0.0))? {
            let block = self.read_pages(part)?;
            let rows = means.par_chunks_exact_mut(width).zip(counts.par_chunks_exact_mut(width));
            rows.enumerate().for_each(|(y, (sums, counts))| {
                let mut values = vec![0.0; width];
                for slice in part.pages() {
                    block.plane().copy_floats(0, block.locate(slice, part.rect()).y + y, &mut values);
                    for (x, value) in values.iter().enumerate().filter(|(_, value)| value.is_finite()) {
                        sums[x] += value;
                        counts[x] += 1.0;
                    }
                }
            });
        }
        for (mean, count) in means.iter_mut().zip(counts) {
            *mean /= count;
        }
        Ok(())
    }

    /// What is slow to get is kept, since the step is about to read it again.
    fn read_pages(&self, pages: Region) -> Result<Block> {
        let unpaced = self.control.part(0.0);
        match self.source.access() {
            Access::Direct => self.source.read(pages, &unpaced),
            Access::Computed | Access::WholePages => self.source.read_and_keep(pages, &unpaced),
        }
    }
}
