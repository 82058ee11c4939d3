//! Streams the images of a file through a recipe into an output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::gate::Gate;
use super::processed::Chain;
use super::shard::wanted_parts;
use super::streaming::{blocks_under_way, for_each_block};
use super::{Engine, Notice, Options, Processed, Report, Shard};
use crate::control::Control;
use crate::error::Result;
use crate::formats::{FileNotice, Folder, Output, OutputSettings, Picture, describe_version};
use crate::picture::{Axis, Info, Metadata, Plane, Region};
use crate::source::{Access, BlockLimits, Cached, FileImage, Source, Statistics, plan_blocks_of_bands};
use crate::steps::Recipe;

/// An output's bands can make blocks far larger than is wanted. Fewer of those are under way, within this.
const MOST_BYTES_OF_BANDS: usize = 384 << 20;
/// A page that has grown by more than this must fit in memory, or a slip in a scale would fill the disk.
const MOST_GROWTH_OF_A_PAGE: usize = 64;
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
            let size = result.info().extent.page_size();
            if size.area() > MOST_GROWTH_OF_A_PAGE * picture.images()[index].extent.page_size().area() {
                Plane::check_room(size, result.info().sample_type)?;
            }
            results.push(result);
        }
        Ok(Self { picture, recipe, results })
    }

    pub fn page_count(&self) -> usize {
        self.results.iter().map(|result| result.info().extent.page_count()).sum()
    }

    /// Returns the output whole, but not yet under its name. `report` says what happened, also when that fails.
    /// `shard` is the share of a store's bands to compute.
    pub fn write(
        self,
        path: &Path,
        settings: OutputSettings,
        shard: Shard,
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
        let job = identify_job(&self.picture, self.recipe, &infos);
        let mut output =
            Output::create_with(path, &infos, OutputSettings { job, is_shared: !shard.is_whole(), ..settings })?;
        let band_counts: Vec<usize> =
            (0..infos.len()).map(|image| infos[image].extent.count_parts(output.band(image))).collect();
        let share = shard.bands_among(band_counts.iter().sum());
        let mut earlier_bands = 0;
        let total_pixels: usize = infos.iter().map(|info| info.extent.pixel_count()).sum();
        for (image, result) in results.into_iter().enumerate() {
            let control = control.part(result.info().extent.pixel_count() as f64 / total_pixels as f64);
            let is_wanted =
                |number: usize| share.contains(&(earlier_bands + number)) && !output.has_band(image, number);
            let wanted = output.is_store().then(|| (0..band_counts[image]).map(is_wanted).collect());
            earlier_bands += band_counts[image];
            if let Some(cuts) = output.shared_cuts(image) {
                result.dispatcher.shared_cuts.get_or_init(|| cuts);
            }
            let task = ImageTask { result: &result, recipe: self.recipe, image, wanted };
            let mut is_first_try = true;
            let written = result.with_chain(|chain| {
                if !std::mem::take(&mut is_first_try) {
                    output.withdraw(image)?;
                }
                write_image(&task, chain, &mut output, gate, &control)
            });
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

/// Every process that is given the same files and steps finds the same text, whatever its device and memory.
fn identify_job(picture: &Picture, recipe: &Recipe, results: &[Info]) -> String {
    let mut hash = Sha256::new();
    hash.update(picture.describe_version());
    hash.update(Report::default().history(&recipe.with_files(version_of)));
    for info in results {
        hash.update(format!("{} of {}", info.extent, info.sample_type));
    }
    format!("{:x}", hash.finalize())
}

/// A folder stands for its images, since its own time stays as it was when one of them is overwritten.
fn version_of(path: &Path) -> PathBuf {
    let files = Folder::files_of_stack(&[path.into()], &mut Vec::new()).unwrap_or_default();
    let versions: Vec<String> = files.iter().filter_map(|file| describe_version(file)).collect();
    if versions.is_empty() { path.into() } else { versions.join(", ").into() }
}

struct ImageTask<'a> {
    result: &'a Processed,
    recipe: &'a Recipe,
    /// Its place in the output.
    image: usize,
    /// For a store, whether each band is this process's to compute.
    wanted: Option<Vec<bool>>,
}

fn write_image(task: &ImageTask, chain: &Chain, output: &mut Output, gate: &Gate, control: &Control) -> Result<()> {
    let &ImageTask { result, recipe, image, .. } = task;
    if task.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&true)) {
        return Ok(());
    }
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
    let band = output.band(image);
    let mut blocks = plan_blocks_of_bands(source, whole, band, limits, &of_steps)?;
    let block_bytes = source.footprint(blocks[0], &of_steps)?.bytes;
    if let Some(wanted) = &task.wanted {
        let is_wanted = |region: Region| wanted[whole.extent().number_of_part(region, band)];
        blocks = blocks.into_iter().flat_map(|block| wanted_parts(block, band, &is_wanted)).collect();
    }
    if output.takes_rows() && band.along(Axis::Y) > 1 {
        limits.most_bytes = limits.most_bytes.min(MOST_BYTES_OF_BANDS);
    }
    let threads = blocks_under_way(blocks.len(), block_bytes, limits);
    gate.note_need(threads * block_bytes);
    let output = &*output;
    for_each_block(&blocks, threads, |region| {
        let block = source.read(region, &of_steps)?.cut_to(region)?;
        output.note_history(image, || result.report().history(recipe))?;
        output.write(image, &block)?;
        control.part(share_of_files / blocks.len() as f64).finish();
        Ok(())
    })?;
    if let Some(losses) = losses {
        result.dispatcher.records().losses = losses;
    }
    Ok(())
}
