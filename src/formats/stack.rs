//! Joins several files into one stack.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::FileNotice;
use super::fits::exposure::total_exposure_of;
use super::fits::wide_flags;
use super::image_file::ImageFile;
use super::slices::{SliceOrder, SlicePlace};
use crate::error::{Error, Result, file_name};
use crate::picture::{Axis, Calibration, FrameFacts, Frames, Info, PageOrder, PagePosition, SampleType};

/// The files of a longer stack are opened for each read.
const MOST_OPEN_FILES: usize = 16;

/// Where a page of a stack is.
#[derive(Clone, Copy, Default)]
pub struct PageOrigin {
    pub file: usize,
    pub page: PagePosition,
}

pub struct Stack {
    pub files: Vec<ImageFile>,
    pub images: Vec<Info>,
    /// For each image, in the order of memory.
    pub origins: Vec<Vec<PageOrigin>>,
    pub notices: Vec<FileNotice>,
}

impl Stack {
    /// The files stay in this order, unless they are DICOM's.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let open = |path: &PathBuf| {
            let mut file = ImageFile::open(path)?;
            if paths.len() > MOST_OPEN_FILES {
                file.close();
            }
            Ok(file)
        };
        // Collecting all the outcomes first makes the error that of the first bad file, whichever thread is quicker.
        let opened: Vec<Result<ImageFile>> = paths.par_iter().map(open).collect();
        let files = opened.into_iter().collect::<Result<Vec<_>>>()?;
        let mut stack = Self { files, images: Vec::new(), origins: Vec::new(), notices: Vec::new() };
        for notice in stack.files.iter().flat_map(|file| &file.contents.notices) {
            notice.clone().add_once(&mut stack.notices);
        }
        let slice_order = stack.sort_by_position()?;
        stack.require_alike("images", |file| file.contents.images.len())?;
        for image in 0..stack.files[0].contents.images.len() {
            stack.join(image, slice_order.as_ref())?;
        }
        let has_header = |info: &Info| info.metadata.fits.is_some() || !info.metadata.description.is_empty();
        if stack.images.iter().any(has_header) {
            stack.notices.push(FileNotice::OnlyFirstHeader { first: stack.files[0].name.clone() });
        }
        Ok(stack)
    }

    fn sort_by_position(&mut self) -> Result<Option<SliceOrder>> {
        let places: Option<Vec<SlicePlace>> = self.files.iter().map(|file| file.contents.place.clone()).collect();
        let Some(places) = places else { return Ok(None) };
        if let Some(other) = places.iter().position(|place| place.series != places[0].series) {
            return Err(Error::Failed(format!(
                "{} and {} belong to different DICOM series, so they are not one stack: name the files of one \
                 series, or run with --stack and a folder as the output, which gives a result for each.",
                self.files[0].name, self.files[other].name
            )));
        }
        let order = SliceOrder::of(&places, &mut self.notices);
        let mut unsorted: Vec<Option<ImageFile>> = self.files.drain(..).map(Some).collect();
        self.files = order.indices.iter().filter_map(|&index| unsorted[index].take()).collect();
        Ok(Some(order))
    }

    fn require_alike<T: PartialEq + std::fmt::Display>(
        &self,
        noun: &str,
        measure: impl Fn(&ImageFile) -> T,
    ) -> Result<()> {
        let first = &self.files[0];
        let Some(other) = self.files.iter().find(|file| measure(file) != measure(first)) else { return Ok(()) };
        Err(Error::Failed(format!(
            "{} has {} {noun} but {} has {}, so they cannot be one stack: leave one out, make them the same size, \
             or name a folder as the output to run each file by itself.",
            first.name,
            measure(first),
            other.name,
            measure(other)
        )))
    }

    /// They are known where each file is one frame.
    fn frames_of(&self, image: usize, stack: &Info) -> Frames {
        let axis = if stack.extent.along(Axis::T) > 1 { Axis::T } else { Axis::Z };
        if stack.extent.along(axis) != self.files.len() {
            return Frames::Unknown;
        }
        let facts = |(number, file): (usize, &ImageFile)| FrameFacts {
            number,
            file: Some(file_name(file.name.as_ref())),
            exposure: total_exposure_of(&file.contents.images[image].metadata),
            is_aligned: false,
        };
        Frames::Apart(axis, (1..).zip(&self.files).map(facts).collect())
    }

    fn join(&mut self, image: usize, slice_order: Option<&SliceOrder>) -> Result<()> {
        let extent_in = |file: &ImageFile| file.contents.images[image].extent;
        self.require_alike("pixels", |file| extent_in(file).page_size())?;
        self.require_alike("channels", |file| extent_in(file).along(Axis::C))?;
        let parts: Vec<&Info> = self.files.iter().map(|file| &file.contents.images[image]).collect();
        let has_frames = |info: &&Info| info.extent.along(Axis::T) > 1;
        let is_volume = |info: &&Info| info.extent.along(Axis::Z) > 1 && (info.metadata.z_is_depth || has_frames(info));
        let sheet_count: usize = parts.iter().map(|info| info.extent.page_count() / info.extent.along(Axis::C)).sum();

        let mut info = parts[0].clone();
        let slice_count = if parts.iter().any(is_volume) {
            self.require_alike("slices", |file| extent_in(file).along(Axis::Z))?;
            info.metadata.z_is_depth = parts.iter().any(|part| part.metadata.z_is_depth);
            info.extent.along(Axis::Z)
        } else if parts.iter().any(has_frames) {
            1
        } else {
            let volume = slice_order.filter(|order| order.slice_count.is_some() && sheet_count == parts.len());
            info.metadata.z_is_depth = volume.is_some();
            if let Some(calibration) = &mut info.metadata.calibration {
                calibration.z = volume.and_then(|order| order.spacing);
            }
            volume.and_then(|order| order.slice_count).unwrap_or(sheet_count)
        };
        info.extent = info.extent.with(Axis::Z, slice_count).with(Axis::T, sheet_count / slice_count);
        info.metadata.page_order = PageOrder::default();
        info.sample_type = parts.iter().map(|part| part.sample_type).fold(info.sample_type, holding_both);

        let origins = place_pages(&mut info, &parts);
        merge_metadata(&mut info, &parts);
        info.metadata.frames = self.frames_of(image, &info);
        if parts.iter().any(|part| part.sample_type != info.sample_type) && info.metadata.missing_marker.is_none() {
            FileNotice::Widened(info.sample_type).add_once(&mut self.notices);
        }
        let size = parts[0].metadata.calibration.as_ref();
        if let Some(other) = parts.iter().position(|part| !is_same_size(size, part.metadata.calibration.as_ref())) {
            let first = self.files[0].name.clone();
            FileNotice::CalibrationsDiffer { first, other: self.files[other].name.clone() }.add_once(&mut self.notices);
        }
        self.images.push(info);
        self.origins.push(origins);
        Ok(())
    }
}

/// The parts' slices and frames fill the stack's in turn. Their labels go with them.
fn place_pages(stack: &mut Info, parts: &[&Info]) -> Vec<PageOrigin> {
    let whole = stack.extent.whole();
    let slice_count = stack.extent.along(Axis::Z);
    let mut origins = vec![PageOrigin::default(); whole.page_count()];
    let mut labels = BTreeMap::new();
    let mut earlier_sheets = 0;
    for (file, part) in parts.iter().enumerate() {
        let own_slices = part.extent.along(Axis::Z);
        for page in part.extent.whole().pages() {
            let sheet = earlier_sheets + page.t * own_slices + page.z;
            let in_stack = PagePosition { t: sheet / slice_count, c: page.c, z: sheet % slice_count };
            origins[whole.index_of(in_stack)] = PageOrigin { file, page };
            if let Some(label) = part.metadata.labels.get(&page) {
                labels.insert(in_stack, label.clone());
            }
        }
        earlier_sheets += own_slices * part.extent.along(Axis::T);
    }
    stack.metadata.labels = Arc::new(labels);
    origins
}

/// The stack starts with its first part's metadata.
fn merge_metadata(stack: &mut Info, parts: &[&Info]) {
    // Some slices of a series may have no missing pixel, and so be of the marker's own type.
    let marker = parts.iter().find_map(|part| part.metadata.missing_marker);
    let agrees = |part: &&Info| {
        part.metadata.missing_marker == marker || marker.is_some_and(|marker| marker.sample_type == part.sample_type)
    };
    stack.metadata.missing_marker = marker.filter(|_| parts.iter().all(agrees));
    wide_flags::merge(stack, parts);
    for part in parts {
        for what in &part.metadata.unkept {
            stack.metadata.note_unkept(what);
        }
        if part.metadata.interval != stack.metadata.interval {
            stack.metadata.interval = None;
        }
    }
}

fn holding_both(first: SampleType, second: SampleType) -> SampleType {
    match (first, second) {
        (SampleType::U8, other) | (other, SampleType::U8) => other,
        _ if first == second => first,
        _ => SampleType::F32,
    }
}

/// Frames that were plate-solved one by one differ in their last digits.
fn is_same_size(first: Option<&Calibration>, second: Option<&Calibration>) -> bool {
    let (Some(first), Some(second)) = (first, second) else { return first == second };
    let second = second.in_unit(&first.unit).unwrap_or(second.clone());
    let is_near = |own: f64, other: f64| (own / other - 1.0).abs() < 5e-3;
    first.unit == second.unit && is_near(first.x, second.x) && is_near(first.y, second.y)
}
