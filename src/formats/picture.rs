//! The images of one file, or of several files as a stack, read by region.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use super::cause::guarded;
use super::fits::wide_flags;
use super::image_file::ImageFile;
use super::meaning::read_as_floats;
use super::raster::Fidelity;
use super::stack::{PageOrigin, Stack};
use super::{FileNotice, Folder, Format, Output};
use crate::error::Result;
use crate::picture::{Axis, Block, Extent, Info, PagePosition, Plane, Region, Sample, SampleType, Size, with_sample};

/// Several threads may read it at once.
pub struct Picture {
    name: String,
    /// Of a stack, its first file's.
    pub format: &'static Format,
    images: Vec<Info>,
    files: Vec<ImageFile>,
    /// For each image of a stack, where its pages are, in the order of memory.
    origins: Option<Vec<Vec<PageOrigin>>>,
    reads_rows: Vec<bool>,
    /// The values that the user says are missing.
    markers: Vec<f32>,
    notices: Mutex<Vec<FileNotice>>,
}

impl Picture {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::of_file(ImageFile::open(path)?))
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self::of_file(ImageFile::from_bytes(name, bytes)?))
    }

    /// Several files as one stack. A folder among the paths stands for its images.
    pub fn open_stack(paths: &[PathBuf]) -> Result<Self> {
        let mut notices = Vec::new();
        let files = Folder::files_of_stack(paths, &mut notices)?;
        let mut picture = match &files[..] {
            [file] => Self::open(file)?,
            _ => Self::of_stack(Output::describe_paths(paths), Stack::open(&files)?),
        };
        picture.notices.get_mut().unwrap().extend(notices);
        Ok(picture)
    }

    /// The format of a file, if it is an image.
    pub fn recognise(path: &Path) -> Option<&'static Format> {
        ImageFile::recognise(path)
    }

    /// What the files of one DICOM series have in common. Any other file has none.
    pub fn series_of(path: &Path) -> Option<String> {
        super::dicom::series_of(path)
    }

    fn of_file(file: ImageFile) -> Self {
        let images = file.contents.images.clone();
        let notices = file.contents.notices.clone();
        Self::new(file.name.clone(), images, vec![file], None, notices)
    }

    fn of_stack(name: String, stack: Stack) -> Self {
        Self::new(name, stack.images, stack.files, Some(stack.origins), stack.notices)
    }

    fn new(
        name: String,
        images: Vec<Info>,
        files: Vec<ImageFile>,
        origins: Option<Vec<Vec<PageOrigin>>>,
        notices: Vec<FileNotice>,
    ) -> Self {
        let all_read_rows = |image: usize| files.iter().all(|file| file.contents.reader.reads_rows(image));
        let reads_rows = (0..images.len()).map(all_read_rows).collect();
        Self {
            name,
            format: files[0].format,
            images,
            files,
            origins,
            reads_rows,
            markers: Vec::new(),
            notices: Mutex::new(notices),
        }
    }

    /// Pixels with these values are missing, as if the file had stated them.
    pub fn with_missing(mut self, values: &[f64]) -> Self {
        self.markers = values.iter().map(|&value| value as f32).collect();
        for info in self.images.iter_mut().filter(|info| !info.metadata.holds_flags) {
            let sample_type = info.sample_type;
            let can_occur = |value: &&f64| !sample_type.is_integer() || sample_type.nearest(**value) == **value;
            if let Some(&marker) = values.iter().find(can_occur) {
                read_as_floats(info, marker);
            }
        }
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether both were opened from the same files, and none had changed in between.
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.files.len() == other.files.len()
            && self.files.iter().zip(&other.files).all(|(own, other)| own.is_same_as(other))
    }

    pub fn file_bytes(&self) -> usize {
        self.files.iter().map(ImageFile::bytes).sum()
    }

    /// There is at least one.
    pub fn images(&self) -> &[Info] {
        &self.images
    }

    /// Of all its images together.
    pub fn page_count(&self) -> usize {
        self.images.iter().map(|info| info.extent.page_count()).sum()
    }

    /// The image and the place in it of a page, counted through all the images in the file's order.
    pub fn locate_page(&self, mut index: usize) -> (usize, PagePosition) {
        let mut image = 0;
        while index >= self.images[image].extent.page_count() {
            index -= self.images[image].extent.page_count();
            image += 1;
        }
        (image, self.images[image].page_at(index))
    }

    /// Whether some rows of a page cost only their share of it.
    pub fn reads_rows(&self, image: usize) -> bool {
        self.reads_rows[image]
    }

    /// What is decoded at once, however little of it is asked for.
    pub fn chunk(&self, image: usize) -> Extent {
        let chunk = self.files[0].contents.reader.chunk(image);
        // The files of a stack may lie along any axis.
        if self.origins.is_some() { Extent::of_page(chunk.page_size()) } else { chunk }
    }

    /// It changes when one of the files does, or what counts as missing in them.
    pub fn describe_version(&self) -> String {
        let files = self.files.iter().map(|file| file.describe_version());
        files.chain(self.markers.iter().map(f32::to_string)).collect::<Vec<_>>().join(", ")
    }

    /// A page with at least `least_side` pixels along its longer side, and fewer than twice that. It comes from the
    /// file's pyramid, or else is every so many pixels of every so many rows. None if the page only comes whole.
    pub fn read_overview(&self, image: usize, page: PagePosition, least_side: usize) -> Result<Option<Plane>> {
        let [file] = &self.files[..] else { return Ok(None) };
        let info = &file.contents.images[image];
        let longer_side = |size: Size| size.width.max(size.height);
        let reduced = (1..).zip(file.contents.reader.reduced_sizes(image));
        let suitable = reduced.filter(|&(_, size)| longer_side(size) >= least_side).min_by_key(|(_, size)| size.area());
        let full = self.reads_rows(image).then_some((0, info.extent.page_size()));
        let Some((level, size)) = suitable.or(full) else { return Ok(None) };
        let step = (longer_side(size) / least_side).max(1);
        let reduced_size = Size::new(size.width.div_ceil(step), size.height.div_ceil(step));
        let mut overview = Plane::new(reduced_size, info.sample_type)?;
        // Each pixel is the one in the middle of those that it covers.
        let middle = |index: usize, count: usize, length: usize| (2 * index + 1) * length / (2 * count);
        with_sample!(info.sample_type, T => overview.par_rows_mut::<T>().try_for_each(|(y, row)| {
            let mut samples = vec![T::nearest(0.0); size.width];
            let source = middle(y, reduced_size.height, size.height);
            file.read_level(image, page, level, source..source + 1, bytemuck::cast_slice_mut(&mut samples))?;
            for (x, sample) in row.iter_mut().enumerate() {
                *sample = samples[middle(x, reduced_size.width, size.width)];
            }
            Ok(())
        }))?;
        Ok(Some(overview))
    }

    /// What opening and reading have changed so far, each once.
    pub fn notices(&self) -> Vec<FileNotice> {
        self.notices.lock().unwrap().clone()
    }

    /// The block has exactly the region's pages. It holds whole rows, and whole pages unless `reads_rows`.
    pub fn read(&self, image: usize, region: Region) -> Result<Block> {
        let info = &self.images[image];
        let whole = info.extent.whole();
        assert!(whole.contains(region), "{region:?} lies outside the image");
        let rows = if self.reads_rows(image) { region.along(Axis::Y) } else { whole.along(Axis::Y) };
        let region = region.with(Axis::X, whole.along(Axis::X)).with(Axis::Y, rows.clone());
        let mut block = guarded(|| self.name.clone(), || Ok(Block::new(region, info.sample_type)?))?;
        let _held = if self.origins.is_none() { self.files[0].decode_ahead(image, region)? } else { Vec::new() };
        block.par_pages_mut().try_for_each(|(page, target)| self.read_rows(image, page, rows.clone(), target))?;
        Ok(block)
    }

    pub fn read_page(&self, image: usize, page: PagePosition) -> Result<Block> {
        self.read(image, Region::in_page(page, self.images[image].extent.page_size().whole()))
    }

    fn read_rows(&self, image: usize, page: PagePosition, rows: Range<usize>, target: &mut [u8]) -> Result<()> {
        let info = &self.images[image];
        let origin = match &self.origins {
            Some(origins) => origins[image][info.extent.whole().index_of(page)],
            None => PageOrigin { file: 0, page },
        };
        let file = &self.files[origin.file];
        let stored_type = file.contents.images[image].sample_type;
        let fidelity = if stored_type == info.sample_type {
            file.read(image, origin.page, rows, target)?
        } else {
            let mut narrow = Plane::new(Size::new(info.extent.along(Axis::X), rows.len()), stored_type)?;
            let fidelity = file.read(image, origin.page, rows, narrow.bytes_mut())?;
            with_sample!(stored_type, Narrow => with_sample!(info.sample_type, Wide => {
                widen::<Narrow, Wide>(narrow.samples(), bytemuck::cast_slice_mut(target))
            }));
            fidelity
        };
        wide_flags::translate(&file.contents.images[image], info, target);
        if info.sample_type == SampleType::F32 && !self.markers.is_empty() && !info.metadata.holds_flags {
            for sample in
                bytemuck::cast_slice_mut::<u8, f32>(target).iter_mut().filter(|sample| self.markers.contains(sample))
            {
                *sample = f32::NAN;
            }
        }
        if fidelity == Fidelity::Rounded {
            FileNotice::Rounded(stored_type).add_once(&mut self.notices.lock().unwrap());
        }
        Ok(())
    }
}

fn widen<Narrow: Sample, Wide: Sample>(samples: &[Narrow], target: &mut [Wide]) {
    for (wide, &narrow) in target.iter_mut().zip(samples) {
        *wide = Wide::nearest(narrow.into());
    }
}
