//! Streams the images of a file through a recipe into an output.
//!
//! Several blocks are under way at once, each on a thread of its own, so that reading, computing and writing overlap.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::gate::Gate;
use super::processed::Chain;
use super::{Engine, Notice, Options, Processed, Report};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::formats::{FileNotice, IfTaken, Output, Picture};
use crate::picture::{Axis, Info, Metadata, Plane, Region};
use crate::source::{Access, BlockLimits, Cached, FileImage, Source, Statistics, plan_blocks};
use crate::steps::Recipe;

/// More would only wait for the device or the disk.
const MOST_BLOCKS_UNDER_WAY: usize = 6;
/// The share of the progress that goes to reading and writing, where there are steps as well.
const SHARE_OF_FILES: f64 = 0.1;

/// A file's images, each with the recipe bound to it.
pub struct Saving<'a> {
    picture: Arc<Picture>,
    recipe: &'a Recipe,
    results: Vec<Processed>,
}

impl<'a> Saving<'a> {
    pub fn new(engine: &Engine, picture: Arc<Picture>, recipe: &'a Recipe, options: &Options) -> Result<Self> {
        let mut results = Vec::new();
        for index in 0..picture.images().len() {
            let image = Arc::new(FileImage { picture: picture.clone(), index });
            let result = engine.bind(Cached::new(image, BlockLimits::new(options.memory)), recipe, options)?;
            // The limit on a page's size holds although it goes out in blocks, or a slip in a scale would fill the disk.
            Plane::check_room(result.info().extent.page_size(), result.info().sample_type)?;
            results.push(result);
        }
        Ok(Self { picture, recipe, results })
    }

    pub fn page_count(&self) -> usize {
        self.results.iter().map(|result| result.info().extent.page_count()).sum()
    }

    /// Returns the output whole, but not yet under its name. `report` says what happened, also when that fails.
    pub fn write(
        self,
        path: &Path,
        if_taken: IfTaken,
        gate: &Gate,
        control: &Control,
        report: &mut Report,
    ) -> Result<Output> {
        let mut results = Vec::new();
        for result in self.results {
            results.push(result.keeping_total(self.recipe, control)?);
        }
        let mut infos: Vec<Info> = results.iter().map(|result| result.info().clone()).collect();
        for info in &mut infos {
            // The output leaves room for about as long a history as it is told of now.
            info.metadata.history.push(Report::default().history(self.recipe));
        }
        let mut output = Output::create_with(path, &infos, if_taken)?;
        let total_pixels: usize = infos.iter().map(|info| info.extent.pixel_count()).sum();
        for (image, result) in results.into_iter().enumerate() {
            let control = control.part(result.info().extent.pixel_count() as f64 / total_pixels as f64);
            let written = result.with_chain(|chain| write_image(&result, chain, image, &mut output, gate, &control));
            control.finish();
            let own_report = result.report();
            let Metadata { mut history, frames, .. } = result.metadata();
            history.push(own_report.history(self.recipe));
            output.set_history(image, history);
            output.set_frames(image, frames);
            for notice in self.picture.notices() {
                report.add_notice(Notice::File(notice));
            }
            if result.info().metadata.holds_flags && !self.recipe.steps.is_empty() {
                report.add_notice(Notice::File(FileNotice::FlagsOnlyMoved(result.info().metadata.name.clone())));
            }
            report.add(own_report);
            written?;
        }
        control.check()?;
        for notice in output.close()? {
            report.add_notice(Notice::File(notice));
        }
        Ok(output)
    }
}

fn write_image(
    result: &Processed,
    chain: &Chain,
    image: usize,
    output: &mut Output,
    gate: &Gate,
    control: &Control,
) -> Result<()> {
    let source = &*chain.result;
    let whole = source.info().extent.whole();
    let share_of_files = if chain.passes.is_empty() { 1.0 } else { SHARE_OF_FILES };
    let of_steps = chain.survey(1.0, &control.part(1.0 - share_of_files))?;

    let mut losses = None;
    if !output.holds(source.info().sample_type) {
        let mut ranges = Vec::new();
        for channel in whole.parts(whole.extent().with(Axis::C, 1)) {
            ranges.push(Statistics::new(source, channel, &of_steps).range()?);
        }
        output.scale_to_fit(image, ranges);
        // Every pixel has now been counted once. Some are about to be computed again.
        losses = Some(result.dispatcher.records().losses);
    }

    let mut limits = BlockLimits { may_cut_rows: output.takes_rows(), ..result.dispatcher.block_limits() };
    // Choosing the device waits for the drivers, and a page that comes whole is better decoded meanwhile.
    let is_one_piece = whole.page_count() == 1 && source.access() == Access::WholePages;
    let has_steps = result.fitting.passes.iter().any(|pass| !pass.steps.is_empty());
    if has_steps && !is_one_piece && result.dispatcher.uses_gpu(control)? {
        limits = limits.for_gpu();
    }
    let blocks = plan_blocks(source, whole, limits, &of_steps)?;
    let block_bytes = source.footprint(blocks[0], &of_steps)?.bytes;
    let threads = (rayon::current_num_threads() + 1).min(MOST_BLOCKS_UNDER_WAY);
    let threads = threads.min(blocks.len()).min(limits.most_bytes / block_bytes).max(1);
    gate.note_need(threads * block_bytes);
    let output = &*output;
    for_each_block(&blocks, threads, |region| {
        output.write(image, &source.read(region, &of_steps)?.cut_to(region)?)?;
        control.part(share_of_files / blocks.len() as f64).finish();
        Ok(())
    })?;
    if let Some(losses) = losses {
        result.dispatcher.records().losses = losses;
    }
    Ok(())
}

/// Blocks are begun in order. After an error no other is, and the earliest block's error is returned.
fn for_each_block(blocks: &[Region], threads: usize, work: impl Fn(Region) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let errors: Mutex<Vec<(usize, Error)>> = Mutex::default();
    let take_blocks = || {
        while errors.lock().unwrap().is_empty() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(&block) = blocks.get(index) else { return };
            if let Err(error) = work(block) {
                errors.lock().unwrap().push((index, error));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(take_blocks);
        }
        take_blocks();
    });
    match errors.into_inner().unwrap().into_iter().min_by_key(|(index, _)| *index) {
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}
