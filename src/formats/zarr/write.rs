//! Writes a store band by band. Several processes may share the work, and a later one may resume it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use zarrs::array::{Array, ArrayBytes, ArrayToBytesCodecTraits, CodecOptions};

use super::progress::{self, Entry, Log, Progress, unique_name};
use super::pyramid::{self, LevelShape};
use super::store::Store;
use super::{DESCRIPTIONS, OWN_ATTRIBUTE, SharedCuts, describe, description_in, is_store};
use crate::error::{Error, Result};
use crate::formats::atomic::{IfTaken, cannot_write, folder_of, write_unless_taken};
use crate::formats::cause::Caused;
use crate::formats::{FileNotice, OutputSettings};
use crate::picture::{Axis, Block, Extent, Info, Region, Size};
use crate::platform::start_writing_back;

const OTHER_JOB: &str = "it is from another input, other steps or another version; remove it, or choose another name";

pub struct StoreWriter {
    path: PathBuf,
    /// Where the work is done. It is beside `path` if that holds a store which is to be replaced.
    folder: PathBuf,
    images: Vec<Image>,
    job: String,
    is_shared: bool,
    log: Log,
    /// The bands that need not be computed again.
    kept: HashSet<(usize, usize)>,
    /// Whether another shard had finished the store before this one began.
    was_whole: bool,
    /// Whether the folder goes if the store is never published.
    is_provisional: bool,
}

struct Image {
    info: Info,
    /// Its path within the store, which is empty or ends in a slash.
    group: String,
    levels: Vec<(LevelShape, Array<Store>)>,
}

/// Each has its group's path. That of the whole store is last.
pub type Descriptions = Vec<(String, Value)>;

/// A chunk's file, under a name that is not yet its own.
struct WaitingChunk {
    temporary: PathBuf,
    path: PathBuf,
}

impl StoreWriter {
    pub fn create(path: &Path, images: &[Info], settings: &OutputSettings) -> Result<Self> {
        // A shell completes a folder's name with a slash.
        let path: PathBuf = path.components().collect();
        let mut writer = Self {
            folder: path.clone(),
            log: Log::new(&path),
            path,
            images: Vec::new(),
            job: settings.job.clone(),
            is_shared: settings.is_shared,
            kept: HashSet::new(),
            was_whole: false,
            is_provisional: false,
        };
        writer.choose_folder(settings.if_taken)?;
        writer.begin(images, settings.if_taken).map_err(|cause| cannot_write(&writer.path, cause))?;
        Ok(writer)
    }

    /// Other shards may be making the store, or finishing it, between any two of these questions.
    fn choose_folder(&mut self, if_taken: IfTaken) -> Result<()> {
        let path = &self.path;
        let refusal = |cause: &str| Err(cannot_write(path, cause));
        let is_free = !path.exists() || path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !folder_of(path).is_dir() {
            return refusal(&format!("there is no folder {}", folder_of(path).display()));
        }
        if is_free {
            self.is_provisional = !self.is_shared && if_taken != IfTaken::Keep;
            return Ok(());
        }
        if !is_store(path) {
            return refusal("something that is no Zarr store has that name");
        }
        let is_whole = description_in(path).is_some();
        match if_taken {
            IfTaken::Replace if !self.is_shared => {
                // Replacing a link replaces the store that it names.
                self.path = path.canonicalize().map_err(|error| cannot_write(path, error))?;
                self.folder = self.beside("part");
                self.log = Log::new(&self.folder);
                self.is_provisional = true;
                // A run that was killed may have left it.
                fs::remove_dir_all(&self.folder).ok();
            }
            IfTaken::Refuse if is_whole && !self.is_shared => return Err(Error::AlreadyExists(path.clone())),
            IfTaken::Refuse if !self.is_shared => {
                return refusal("an unfinished store has that name; add --skip-existing to resume it, or --overwrite");
            }
            IfTaken::Refuse | IfTaken::Replace if is_whole && job_of(path).as_ref() != Some(&self.job) => {
                return refusal(OTHER_JOB);
            }
            _ => self.was_whole = is_whole,
        }
        Ok(())
    }

    fn beside(&self, extension: &str) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().display();
        self.path.with_file_name(format!(".greyscope-{name}.{extension}"))
    }

    fn begin(&mut self, images: &[Info], if_taken: IfTaken) -> Caused<()> {
        if !self.was_whole {
            let job_file = self.folder.join(progress::FOLDER).join("job");
            fs::create_dir_all(folder_of(&job_file))?;
            write_unless_taken(&job_file, self.job.as_bytes())?;
            if fs::read(&job_file)? != self.job.as_bytes() {
                self.is_provisional = false;
                return Err(OTHER_JOB.into());
            }
        }
        if if_taken == IfTaken::Keep {
            self.kept = Progress::read(&self.folder)?.written;
        }
        let store = Arc::new(Store::open(&self.folder)?);
        for (index, info) in images.iter().enumerate() {
            let group = if images.len() > 1 { format!("{index}/") } else { String::new() };
            let mut levels = Vec::new();
            for (level, shape) in pyramid::levels_of(info.extent).into_iter().enumerate() {
                let described = serde_json::from_value(describe::array(info, shape))?;
                levels.push((shape, Array::new_with_metadata(store.clone(), &format!("/{group}{level}"), described)?));
            }
            self.images.push(Image { info: info.clone(), group, levels });
        }
        Ok(())
    }

    /// A band is a row of chunks. It is the least that can be written.
    pub fn band(&self, image: usize) -> Extent {
        let LevelShape { extent, chunk } = self.images[image].levels[0].0;
        chunk.with(Axis::X, extent.along(Axis::X))
    }

    /// Whether an earlier run has written the band with this number.
    pub fn has_band(&self, image: usize, number: usize) -> bool {
        self.was_whole || self.kept.contains(&(image, number))
    }

    pub fn shared_cuts(&self, image: usize) -> SharedCuts {
        SharedCuts { store: self.path.clone(), folder: self.folder.join(progress::FOLDER), image }
    }

    pub fn note_history(&self, image: usize, line: String) -> Caused<()> {
        self.add_to_log(&Entry::History { image, line })
    }

    pub fn withdraw(&self, image: usize) -> Caused<()> {
        self.add_to_log(&Entry::Withdrawn { image })
    }

    /// A shard that is run again may outlast the others, which then finish the store and remove the logs' folder.
    fn add_to_log(&self, entry: &Entry) -> Caused<()> {
        fs::create_dir_all(self.folder.join(progress::FOLDER))?;
        self.log.add(entry)
    }

    /// The block is of whole bands. They are logged only once they would outlast a power cut.
    pub fn write(&self, image: usize, block: &Block) -> Caused<()> {
        let bands = block.region().parts(self.band(image));
        let own = &self.images[image];
        let waiting = bands.par_iter().map(|&band| self.write_band(own, block, band)).collect::<Caused<Vec<_>>>()?;
        for chunk in waiting.iter().flatten() {
            File::options().write(true).open(&chunk.temporary)?.sync_data()?;
        }
        for chunk in waiting.iter().flatten() {
            fs::rename(&chunk.temporary, &chunk.path)?;
        }
        let bands = bands.iter().map(|&band| own.info.extent.number_of_part(band, self.band(image))).collect();
        self.add_to_log(&Entry::Written { image, bands })
    }

    fn write_band(&self, image: &Image, block: &Block, band: Region) -> Caused<Vec<WaitingChunk>> {
        let info = &image.info;
        let skipped = (band.along(Axis::Y).start - block.region().along(Axis::Y).start) * block.row_bytes();
        let mut size = band.rect().size();
        let own_rows = |page| Cow::from(&block.bytes_of(page)[skipped..][..size.height * block.row_bytes()]);
        let mut pages: Vec<Cow<[u8]>> = band.pages().map(own_rows).collect();
        let mut waiting = Vec::new();
        for (level, (shape, array)) in image.levels.iter().enumerate() {
            if level > 0 {
                pages = pages.iter().map(|page| pyramid::halve(page, size, info).into()).collect();
                size = pyramid::half_of(size);
            }
            let write_column = |column: usize| {
                let place = |axis: Axis| match axis {
                    Axis::X => column,
                    _ => band.along(axis).start / image.levels[0].0.chunk.along(axis),
                };
                let indices: Vec<u64> = info.axes().into_iter().map(|axis| place(axis) as u64).collect();
                self.write_chunk(array, &indices, gather_chunk(&pages, band, size, shape.chunk, column))
            };
            let columns = (0..size.width.div_ceil(shape.chunk.along(Axis::X))).into_par_iter();
            waiting.extend(columns.map(write_column).collect::<Caused<Vec<_>>>()?);
        }
        Ok(waiting)
    }

    fn write_chunk(&self, array: &Array<Store>, indices: &[u64], samples: Vec<u8>) -> Caused<WaitingChunk> {
        let shape = array.chunk_shape(indices)?;
        let options = CodecOptions::default().with_concurrent_target(1);
        let samples = ArrayBytes::new_flen(samples);
        let encoded = array.codecs().encode(samples, &shape, array.data_type(), array.fill_value(), &options)?;
        let path = self.folder.join(array.chunk_key(indices).as_str());
        let temporary = self.folder.join(progress::FOLDER).join(unique_name());
        for folder in [&path, &temporary].map(|file| folder_of(file)).into_iter().filter(|folder| !folder.is_dir()) {
            fs::create_dir_all(folder)?;
        }
        let mut file = File::create_new(&temporary)?;
        file.write_all(&encoded)?;
        start_writing_back(&file);
        Ok(WaitingChunk { temporary, path })
    }

    /// Returns what the store lacks of the images, and what is to be published, which is nothing until it is whole.
    pub fn close(&self, images: &[Info]) -> Caused<(Vec<FileNotice>, Descriptions)> {
        let mut progress = Progress::read(&self.folder)?;
        if description_in(&self.folder).is_some() {
            return Ok((vec![FileNotice::FinishedByAnother], Vec::new()));
        }
        let count_in = |image: usize| images[image].extent.count_parts(self.band(image));
        let total: usize = (0..images.len()).map(count_in).sum();
        let written =
            progress.written.iter().filter(|&&(image, band)| image < images.len() && band < count_in(image)).count();
        if written < total && self.is_shared {
            return Ok((vec![FileNotice::StoreUnfinished { written, total }], Vec::new()));
        } else if written < total {
            return Err("some of its pixels were never computed".into());
        }
        let mut notices = Vec::new();
        let mut descriptions = Vec::new();
        for (index, (Image { group, levels, .. }, info)) in self.images.iter().zip(images).enumerate() {
            let mut info = info.clone();
            if let Some(lines) = progress.histories.remove(&index).filter(|lines| !lines.is_empty()) {
                // The last line is this process's own, which may have computed a part of the image, or none.
                info.metadata.history.pop();
                info.metadata.history.extend(lines);
            }
            for (level, (shape, _)) in levels.iter().enumerate() {
                descriptions.push((format!("{group}{level}/"), describe::array(&info, *shape)));
            }
            descriptions.push((group.clone(), describe::image(&info, levels.len(), &self.job, &mut notices)));
        }
        if images.len() > 1 {
            descriptions.push((String::new(), describe::series(&self.job)));
        }
        Ok((notices, descriptions))
    }

    pub fn publish(mut self, descriptions: &Descriptions) -> Caused<()> {
        for (group, description) in descriptions {
            write_unless_taken(
                &self.folder.join(group).join(DESCRIPTIONS[0]),
                &serde_json::to_vec_pretty(description)?,
            )?;
        }
        if description_in(&self.folder).is_some() {
            // Another shard may be removing it too.
            fs::remove_dir_all(self.folder.join(progress::FOLDER)).ok();
        }
        if self.folder != self.path {
            let old = self.beside(&unique_name());
            fs::rename(&self.path, &old)?;
            if let Err(error) = fs::rename(&self.folder, &self.path) {
                fs::rename(&old, &self.path)?;
                return Err(error.into());
            }
            fs::remove_dir_all(&old)?;
        }
        self.is_provisional = false;
        Ok(())
    }
}

impl Drop for StoreWriter {
    fn drop(&mut self) {
        if self.is_provisional {
            fs::remove_dir_all(&self.folder).ok();
        }
    }
}

fn job_of(store: &Path) -> Option<String> {
    let described = Store::open(store).ok()?.json(DESCRIPTIONS[0]).ok()??;
    Some(described["attributes"][OWN_ATTRIBUTE]["job"].as_str()?.into())
}

/// `pages` are the band's, each of this size. A chunk that reaches beyond the image has zeros there.
fn gather_chunk(pages: &[Cow<[u8]>], band: Region, size: Size, chunk: Extent, column: usize) -> Vec<u8> {
    let sample_bytes = pages[0].len() / size.area();
    let row_bytes = chunk.along(Axis::X) * sample_bytes;
    let mut samples = vec![0; chunk.pixel_count() * sample_bytes];
    for (page, bytes) in band.extent().whole().pages().zip(pages) {
        let start = chunk.whole().index_of(page) * chunk.along(Axis::Y) * row_bytes;
        let rows = samples[start..].chunks_exact_mut(row_bytes).zip(bytes.chunks_exact(size.width * sample_bytes));
        for (target, row) in rows {
            let part = &row[column * row_bytes..row.len().min((column + 1) * row_bytes)];
            target[..part.len()].copy_from_slice(part);
        }
    }
    samples
}
