//! Writes images to a file of any format, and says what that format could not hold.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use super::atomic::{IfTaken, PendingFile, cannot_write, holds_something};
use super::cause::MOST_PAGES;
use super::page_files::PageFiles;
use super::zarr::{Descriptions, SharedCuts, StoreWriter};
use super::{
    Band, FileNotice, Format, Packing, Target, Writer, Writing, fits, mrc, nifti, png, provenance, tiff, zarr,
};
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Frames, Info, Pose, SampleType};
use crate::platform::start_writing_back;

#[derive(Clone)]
pub struct OutputSettings {
    /// A run that resumes another, or overlaps one, keeps what it finds.
    pub if_taken: IfTaken,
    pub packing: Packing,
    /// For a store: what tells this job from every other, so that no store gets the chunks of two.
    pub job: String,
    /// For a store: whether other processes write the rest of it.
    pub is_shared: bool,
}

impl From<IfTaken> for OutputSettings {
    fn from(if_taken: IfTaken) -> Self {
        Self { if_taken, packing: Packing::default(), job: String::new(), is_shared: false }
    }
}

/// Nothing but an unfinished store appears on disk until `publish`. Several threads may write at once.
pub struct Output {
    format: &'static Format,
    paths: Vec<PathBuf>,
    images: Vec<Info>,
    /// It is there until the output is closed.
    sink: Option<Sink>,
    /// For each page of each image, the rows that have been written.
    written: Mutex<Vec<Vec<Vec<Range<usize>>>>>,
    closed: Option<Closed>,
    notices: Vec<FileNotice>,
}

enum Sink {
    OneFile { file: File, pending: PendingFile, writer: Box<dyn Writer> },
    FilePerPage(PageFiles),
    Store(StoreWriter),
}

enum Closed {
    Files(Vec<PendingFile>),
    /// With the descriptions that will make it whole.
    Store(StoreWriter, Descriptions),
}

impl Output {
    /// Fails now if the files could not be given their names later.
    pub fn create(path: &Path, images: &[Info], overwrite: bool) -> Result<Self> {
        Self::create_with(path, images, IfTaken::replace_if(overwrite))
    }

    /// Whether an earlier run has left all of these files.
    pub fn exists(paths: &[PathBuf]) -> bool {
        paths.iter().all(|path| holds_something(path) || zarr::description_in(path).is_some())
    }

    pub fn create_with(path: &Path, images: &[Info], settings: impl Into<OutputSettings>) -> Result<Self> {
        let settings = settings.into();
        let OutputSettings { if_taken, packing, .. } = settings;
        let format = Format::for_output(path)?;
        let paths = Self::paths(path, images.iter().map(|info| info.extent.page_count()).sum())?;
        for path in paths.iter().filter(|_| !format.is_store()) {
            if_taken.check(path)?;
        }
        let mut notices = Vec::new();
        let mut images = images.to_vec();
        for info in &mut images {
            fit_metadata(format, info, &mut notices);
        }
        let sink = match format.writing.as_ref().expect("an output's format is writable") {
            Writing::OneFile(create) => {
                let (file, pending) = PendingFile::create(path, if_taken)?;
                let writer =
                    create(Target { path, images: &images, packing }).map_err(|cause| cannot_write(path, cause))?;
                Sink::OneFile { file, pending, writer }
            }
            Writing::Store => Sink::Store(StoreWriter::create(path, &images, &settings)?),
            Writing::FilePerPage(encoder) => {
                if if_taken == IfTaken::Replace {
                    notices.extend(first_old_page(path, paths.len()).map(FileNotice::OldPagesRemain));
                }
                Sink::FilePerPage(PageFiles::create(format.name, encoder, &paths, &images, if_taken)?)
            }
        };
        let written = Mutex::new(images.iter().map(|info| vec![Vec::new(); info.extent.page_count()]).collect());
        Ok(Self { format, paths, images, sink: Some(sink), written, closed: None, notices })
    }

    /// The files that so many pages become: `path`, or numbered files where the format holds one page.
    pub fn paths(path: &Path, page_count: usize) -> Result<Vec<PathBuf>> {
        if page_count == 1 || matches!(Format::for_output(path)?.writing, Some(Writing::OneFile(_) | Writing::Store)) {
            return Ok(vec![path.into()]);
        }
        let digits = digits_for(page_count);
        Ok((1..=page_count).map(|number| numbered(path, number, digits)).collect())
    }

    /// The first, and how many more.
    pub fn describe_paths(paths: &[PathBuf]) -> String {
        let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        format!("{}{more}", paths[0].display())
    }

    /// Whether `write` takes any band of whole rows. Otherwise it takes whole pages.
    pub fn takes_rows(&self) -> bool {
        matches!(self.format.writing, Some(Writing::OneFile(_) | Writing::Store))
    }

    /// The least that `write` takes of an image. A block is made of whole bands.
    pub fn band(&self, image: usize) -> Extent {
        let page = Extent::of_page(self.images[image].extent.page_size());
        match self.sink.as_ref().expect("it is not closed") {
            Sink::OneFile { writer, .. } => page.with(Axis::Y, writer.row_step(image)),
            Sink::FilePerPage(_) => page,
            Sink::Store(store) => store.band(image),
        }
    }

    pub fn is_store(&self) -> bool {
        self.format.is_store()
    }

    /// Whether the band with this number is left from an earlier run, as only a store's can be.
    pub fn has_band(&self, image: usize, number: usize) -> bool {
        matches!(&self.sink, Some(Sink::Store(store)) if store.has_band(image, number))
    }

    /// Only a store can be written by several processes, which then need these.
    pub fn shared_cuts(&self, image: usize) -> Option<SharedCuts> {
        let Some(Sink::Store(store)) = &self.sink else { return None };
        Some(store.shared_cuts(image))
    }

    /// A store may be finished by another process, which needs to know how this one computed its share.
    pub fn note_history(&self, image: usize, line: impl FnOnce() -> String) -> Result<()> {
        let Some(Sink::Store(store)) = &self.sink else { return Ok(()) };
        store.note_history(image, line()).map_err(|cause| cannot_write(&self.paths[0], cause))
    }

    /// What has been written of the image may be wrong, so no later run is to keep it.
    pub fn withdraw(&self, image: usize) -> Result<()> {
        let Some(Sink::Store(store)) = &self.sink else { return Ok(()) };
        store.withdraw(image).map_err(|cause| cannot_write(&self.paths[0], cause))
    }

    pub fn holds(&self, sample_type: SampleType) -> bool {
        self.format.holds(sample_type)
    }

    /// For a type that the format cannot hold: the range of each channel that is to fill the format's.
    /// Without this, each page is scaled by its own range.
    pub fn scale_to_fit(&mut self, image: usize, ranges: Vec<(f64, f64)>) {
        assert_eq!(ranges.len(), self.images[image].extent.along(Axis::C), "there is a range for each channel");
        if let Some(Sink::FilePerPage(files)) = &mut self.sink {
            files.scale_to_fit(image, ranges);
        }
    }

    /// Replaces the history that the image was created with.
    pub fn set_history(&mut self, image: usize, history: Vec<String>) {
        self.images[image].metadata.history = history;
    }

    /// Replaces the frames that the image was created with, since some may have been left out.
    pub fn set_frames(&mut self, image: usize, frames: Frames) {
        self.images[image].metadata.frames = frames;
    }

    /// Blocks may come in any order. Writing a region again replaces it.
    pub fn write(&self, image: usize, block: &Block) -> Result<()> {
        let info = &self.images[image];
        let region = block.region();
        let whole = info.extent.whole();
        let rows = region.along(Axis::Y);
        assert!(whole.contains(region) && region.along(Axis::X) == whole.along(Axis::X), "a block has whole rows");
        let band = self.band(image);
        for axis in Axis::ALL {
            let is_edge = |place: usize| place.is_multiple_of(band.along(axis)) || place == info.extent.along(axis);
            assert!(is_edge(region.along(axis).start) && is_edge(region.along(axis).end), "a block has whole bands");
        }
        assert_eq!(block.sample_type(), info.sample_type);
        match self.sink.as_ref().expect("it is not closed") {
            Sink::OneFile { file, writer, .. } => {
                for page in region.pages() {
                    let band = Band { image, page: info.index_of(page), level: 0, rows: rows.clone() };
                    let written = writer.write(file, &band, block.bytes_of(page));
                    written.map_err(|cause| cannot_write(&self.paths[0], cause))?;
                }
                // The file is synced before it gets its name, and the disk can do most of that beside the job.
                start_writing_back(file);
            }
            Sink::Store(store) => store.write(image, block).map_err(|cause| cannot_write(&self.paths[0], cause))?,
            Sink::FilePerPage(files) => {
                let pages = (0..region.page_count()).into_par_iter().map(|index| region.page(index));
                pages.try_for_each(|page| files.write(image, info, page, block.bytes_of(page)))?;
            }
        }
        let mut written = self.written.lock().unwrap();
        for page in region.pages() {
            written[image][info.index_of(page)].push(rows.clone());
        }
        Ok(())
    }

    /// In place of `write`, for the one page of a format that holds colour.
    pub fn write_in_colour(&self, rgb: &[u8]) -> Result<()> {
        let Some(Sink::FilePerPage(files)) = &self.sink else { panic!("it holds colour and is not closed") };
        let info = &self.images[0];
        let encoded = png::encode_colour(info.extent.page_size(), rgb, &info.metadata);
        files.keep(0, encoded.map_err(|cause| cannot_write(&self.paths[0], cause))?, None)?;
        self.written.lock().unwrap()[0][0].push(0..info.extent.along(Axis::Y));
        Ok(())
    }

    /// Completes the files, still without their names, and returns what they do not have of the images.
    pub fn close(&mut self) -> Result<Vec<FileNotice>> {
        if self.sink.is_some() && !self.is_store() && !self.is_complete() {
            return Err(cannot_write(&self.paths[0], "some of its pixels were never computed"));
        }
        let Some(sink) = self.sink.take() else { return Ok(Vec::new()) };
        let mut notices = self.losses();
        notices.append(&mut self.notices);
        match sink {
            Sink::OneFile { file, mut pending, writer } => {
                let own = writer.finish(&file, &self.images).map_err(|cause| cannot_write(&self.paths[0], cause))?;
                for notice in own {
                    notice.add_once(&mut notices);
                }
                pending.close(file)?;
                self.closed = Some(Closed::Files(vec![pending]));
            }
            Sink::FilePerPage(files) => self.closed = Some(Closed::Files(files.close(&self.images, &mut notices)?)),
            Sink::Store(store) => {
                let (own, descriptions) =
                    store.close(&self.images).map_err(|cause| cannot_write(&self.paths[0], cause))?;
                notices.extend(own);
                self.closed = Some(Closed::Store(store, descriptions));
            }
        }
        Ok(notices)
    }

    /// Gives the files their names, and returns those.
    pub fn publish(mut self) -> Result<Vec<PathBuf>> {
        self.close()?;
        match self.closed.ok_or_else(|| cannot_write(&self.paths[0], "it could not be completed"))? {
            Closed::Files(files) => PendingFile::publish(files)?,
            Closed::Store(store, descriptions) => {
                store.publish(&descriptions).map_err(|cause| cannot_write(&self.paths[0], cause))?;
            }
        }
        Ok(self.paths)
    }

    fn is_complete(&self) -> bool {
        let mut written = self.written.lock().unwrap();
        for (info, pages) in self.images.iter().zip(written.iter_mut()) {
            for bands in pages {
                bands.sort_by_key(|rows| rows.start);
                let end = bands.iter().fold(0, |end, rows| if rows.start <= end { end.max(rows.end) } else { end });
                if end < info.extent.along(Axis::Y) {
                    return false;
                }
            }
        }
        true
    }

    fn losses(&self) -> Vec<FileNotice> {
        let format = self.format.name;
        let mut notices = Vec::new();
        if let [first, .., last] = &self.paths[..] {
            let count = self.paths.len();
            notices.push(FileNotice::NumberedPages { format, count, first: first.clone(), last: last.clone() });
        }
        let cannot_hold = |what: &str| FileNotice::CannotHold { format, what: what.into() };
        for info in &self.images {
            let metadata = &info.metadata;
            if metadata.fits.is_some() && format != fits::FITS.name {
                cannot_hold("the FITS header with its sky coordinates").add_once(&mut notices);
            }
            let loses_axes = !self.takes_rows() && !info.page_axes().is_empty() && has_named_axes(info);
            let loses_description = !metadata.description.is_empty() && !holds_poses(self.format);
            if format != tiff::TIFF.name
                && !self.is_store()
                && (loses_axes || loses_description || has_annotations(info))
            {
                let what = match holds_poses(self.format) {
                    true => "the channels' names and colours, or the pages' labels",
                    false => "the stack's description (channels, spacing, labels and LUTs)",
                };
                cannot_hold(what).add_once(&mut notices);
            }
            if !holds_poses(self.format) && metadata.poses.iter().any(Pose::says_more_than_spacing) {
                cannot_hold("the volume's orientation and origin").add_once(&mut notices);
            }
            if metadata.shown_inverted && format != tiff::TIFF.name {
                FileNotice::ShownInverted.add_once(&mut notices);
            }
            for what in &metadata.unkept {
                FileNotice::NotCarried(what.clone()).add_once(&mut notices);
            }
        }
        notices
    }
}

fn digits_for(page_count: usize) -> usize {
    page_count.to_string().len().max(3)
}

fn numbered(path: &Path, number: usize, digits: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:0digits$}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}

/// An earlier result with more pages may have had more digits too.
fn first_old_page(path: &Path, page_count: usize) -> Option<PathBuf> {
    let first_unused =
        |digits: usize| if page_count > 1 && digits == digits_for(page_count) { page_count + 1 } else { 1 };
    let mut candidates =
        (digits_for(1)..=digits_for(MOST_PAGES)).map(|digits| numbered(path, first_unused(digits), digits));
    candidates.find(|candidate| candidate.exists())
}

/// Leaves only what is true of the image as this format will hold it.
fn fit_metadata(format: &'static Format, info: &mut Info, notices: &mut Vec<FileNotice>) {
    let sample_type = info.sample_type;
    let metadata = &mut info.metadata;
    if !format.holds(sample_type) {
        metadata.forget_tone_curve();
    }
    provenance::withhold_private_text(metadata);
    format.room.fit(format.name, metadata, notices);
    metadata.missing_marker.take_if(|marker| marker.sample_type != sample_type);
    if metadata.is_turned_freely && std::mem::take(&mut metadata.poses).iter().any(Pose::says_more_than_spacing) {
        metadata.note_unkept("the volume's orientation and origin, which do not follow a turn by any angle");
    }
    if let Some(marker) = metadata.missing_marker
        && ![tiff::TIFF.name, fits::FITS.name].contains(&format.name)
    {
        FileNotice::MarkerNotStated { format: format.name, value: marker.value }.add_once(notices);
    }
}

fn has_named_axes(info: &Info) -> bool {
    let has_spacing = info.metadata.calibration.as_ref().is_some_and(|calibration| calibration.z.is_some());
    has_spacing || info.page_axes() != [Axis::Z]
}

fn has_annotations(info: &Info) -> bool {
    let metadata = &info.metadata;
    let describes_channels = metadata.channels.iter().any(|channel| channel.lut.is_some() || !channel.name.is_empty());
    describes_channels || !metadata.labels.is_empty()
}

/// These hold a short description too.
fn holds_poses(format: &Format) -> bool {
    [mrc::MRC.name, nifti::NIFTI.name].contains(&format.name)
}
