//! One image of a TIFF, and where each of its pages is stored.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use super::layout::Layout;
use crate::formats::FileNotice;
use crate::formats::cause::{Caused, MOST_PAGES, too_many_pages};
use crate::formats::exif::calibration_from_resolution;
use crate::formats::image_file::OtherFile;
use crate::formats::meaning::Meaning;
use crate::formats::raster::{Colour, Fidelity, Raster, decode_upright};
use crate::picture::{Axis, Calibration, Info, Metadata, Orientation, PageOrder, SampleType};

const INCHES: u64 = 2;

#[derive(Clone)]
pub struct StoredPage {
    pub layout: Arc<Layout>,
    /// Which of a pixel's samples it is, unless it is made from all of them.
    band: Option<usize>,
    /// Some writers give only the first page a directory. The others then lie this many pages after it.
    skipped_pages: u64,
    /// Where it is, if not in the file that was opened.
    pub other_file: Option<Arc<OtherFile>>,
}

impl StoredPage {
    /// The pages of one directory: one for each of its channels.
    pub fn all_in(layout: &Arc<Layout>, colours_are_channels: bool) -> Vec<Self> {
        let count = layout.band_count(colours_are_channels);
        let page = |band: usize| Self {
            layout: layout.clone(),
            band: (count > 1).then_some(band),
            skipped_pages: 0,
            other_file: None,
        };
        (0..count).map(page).collect()
    }

    pub fn all_in_each(layouts: &[Arc<Layout>], colours_are_channels: bool) -> Caused<Vec<Self>> {
        if layouts.iter().map(|layout| layout.band_count(colours_are_channels)).sum::<usize>() > MOST_PAGES {
            return Err(too_many_pages());
        }
        Ok(layouts.iter().flat_map(|layout| Self::all_in(layout, colours_are_channels)).collect())
    }

    /// For `count` directories' worth of pixels that follow one another, with only the first directory written.
    pub fn consecutive(layout: &Arc<Layout>, count: usize, colours_are_channels: bool) -> Caused<Vec<Self>> {
        let first = Self::all_in(layout, colours_are_channels);
        if count.saturating_mul(first.len()) > MOST_PAGES {
            return Err(too_many_pages());
        }
        let mut pages = Vec::new();
        for skipped_pages in 0..count as u64 {
            pages.extend(first.iter().map(|page| Self { skipped_pages, ..page.clone() }));
        }
        Ok(pages)
    }

    fn raster(&self) -> Raster {
        let stored = self.layout.raster.clone();
        match (self.band, &stored.colour) {
            (Some(band), Colour::Rgb) => Raster { band, colour: Colour::Grey, has_alpha: false, ..stored },
            (band, _) => Raster { band: band.unwrap_or(0), ..stored },
        }
    }

    pub fn notices(&self) -> Vec<FileNotice> {
        self.raster().notices()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |layout: &Layout| {
            (layout.raster.size, layout.raster.sample_type(), layout.orientation, layout.shown_inverted)
        };
        shape(&self.layout) == shape(&other.layout)
    }

    /// What the plain resolution tags state.
    pub fn calibration(&self) -> Option<Calibration> {
        // Programs that know no size write one pixel to the inch.
        let [x, y] = self
            .layout
            .resolution
            .filter(|resolution| *resolution != [1.0; 2] || self.layout.resolution_unit != INCHES)?;
        calibration_from_resolution(x, y, self.layout.resolution_unit)
    }

    pub fn reads_rows(&self) -> bool {
        let Layout { chunks: Ok(chunks), orientation, raster, .. } = &*self.layout else { return false };
        let is_in_parts = self.layout.is_large() && chunks.least_rows() < raster.size.height;
        (chunks.are_raw_strips() || is_in_parts) && *orientation == Orientation::default()
    }

    /// The same page, at a level of its pyramid. 0 is the full resolution.
    pub fn at_level(&self, level: usize) -> Self {
        let layout = level.checked_sub(1).map_or(&self.layout, |index| &self.layout.reduced[index]);
        Self { layout: layout.clone(), ..self.clone() }
    }

    /// With a meaning, the samples are of the type that is given with it.
    pub fn read(
        &self,
        file: &File,
        rows: Range<usize>,
        meaning: Option<(&Meaning, SampleType)>,
        target: &mut [u8],
    ) -> Caused<Fidelity> {
        match &self.other_file {
            Some(other) => other.read(|file| self.read_from(file, rows, meaning, target)),
            None => self.read_from(file, rows, meaning, target),
        }
    }

    fn read_from(
        &self,
        file: &File,
        rows: Range<usize>,
        meaning: Option<(&Meaning, SampleType)>,
        target: &mut [u8],
    ) -> Caused<Fidelity> {
        let chunks = self.layout.chunks.as_ref().map_err(String::as_str)?;
        let mut stored = self.raster();
        let shift = self.skipped_pages.saturating_mul(stored.total_bytes() as u64);
        let mut first_plane = 0;
        if stored.planar && self.band.is_some() {
            first_plane = stored.band;
            stored = Raster { channels: 1, band: 0, ..stored };
        }
        let rows = if self.layout.orientation == Orientation::default() { rows } else { 0..stored.size.height };
        let part = Raster { big_endian: false, ..stored.with_height(rows.len()) };
        let fill = |bytes: &mut [u8]| chunks.decode(file, &stored, first_plane, shift, rows, bytes);
        let sample_type = meaning.map_or(part.sample_type(), |(_, sample_type)| sample_type);
        let decode = |samples: &mut [u8]| match meaning {
            Some((meaning, _)) => {
                Ok(part.convert(&part.stored(fill)?, samples, sample_type, |stored| meaning.value(stored)))
            }
            None => part.decode(samples, fill),
        };
        decode_upright(part.size, self.layout.orientation, sample_type, target, decode)
    }
}

pub struct Series {
    /// It describes the pages as they are stored, before they are set upright.
    pub info: Info,
    /// In the order of `info`'s pages.
    pub pages: Vec<StoredPage>,
    /// One for each channel, or none if the stored numbers are the values.
    pub meanings: Vec<Meaning>,
    /// Whether its calibration is its description's, and not merely that of the resolution tags.
    pub has_stated_size: bool,
}

impl Series {
    /// The pages are alike. They form an unnamed axis, and channels if each directory has several.
    pub fn plain(pages: Vec<StoredPage>) -> Self {
        let first = &pages[0];
        let channel_count = pages.iter().filter_map(|page| page.band).max().map_or(1, |last| last + 1);
        let metadata = Metadata {
            calibration: first.calibration(),
            shown_inverted: first.layout.shown_inverted,
            ..Metadata::default()
        };
        let mut info =
            Info { metadata, ..Info::new(first.layout.raster.size.into(), first.layout.raster.sample_type()) };
        let channel_count = if pages.len().is_multiple_of(channel_count) { channel_count } else { 1 };
        info.extent = info.extent.with(Axis::C, channel_count).with(Axis::Z, pages.len() / channel_count);
        Self { info, pages, meanings: Vec::new(), has_stated_size: false }
    }

    /// There is one for each channel. Where a file states several sets, the first that does anything holds.
    pub fn add_meanings(&mut self, meanings: Vec<Meaning>) {
        let changes_nothing = |meaning: &Meaning| meaning.mapping.is_identity() && meaning.missing.is_none();
        if !self.meanings.is_empty() || meanings.iter().all(changes_nothing) {
            return;
        }
        let stored_type = self.info.sample_type;
        let first_type = meanings[0].sample_type(stored_type);
        let has_one_type = meanings.iter().all(|meaning| meaning.sample_type(stored_type) == first_type);
        self.info.sample_type = if has_one_type { first_type } else { SampleType::F32 };
        meanings[0].mark(&mut self.info);
        self.meanings = meanings;
    }

    /// A run of like pages is one image.
    pub fn runs(pages: &[StoredPage]) -> Vec<Self> {
        let is_same_run = |page: &StoredPage, next: &StoredPage| {
            let has_same_bands = page.layout.band_count(false) == next.layout.band_count(false);
            page.is_like(next) && has_same_bands && page.calibration() == next.calibration()
        };
        pages.chunk_by(is_same_run).map(|run| Self::plain(run.into())).collect()
    }

    /// Gives the pages these axes, the fastest first, and returns true, if they add up.
    pub fn set_axes(&mut self, axes: &[(Axis, usize)]) -> bool {
        let page_count = axes.iter().try_fold(1usize, |count, (_, length)| count.checked_mul(*length));
        let repeats_axis = (1..axes.len()).any(|index| axes[..index].iter().any(|(axis, _)| *axis == axes[index].0));
        if page_count != Some(self.pages.len()) || repeats_axis {
            return false;
        }
        for axis in Axis::OF_PAGES {
            let length = axes.iter().find(|(named, _)| *named == axis).map_or(1, |(_, length)| *length);
            self.info.extent = self.info.extent.with(axis, length);
        }
        let order: Vec<Axis> = axes.iter().map(|(axis, _)| *axis).collect();
        self.info.metadata.page_order = PageOrder::with_fastest_first(&order);
        self.info.metadata.z_is_depth = self.info.extent.along(Axis::Z) > 1;
        true
    }
}

pub fn axes_do_not_add_up() -> FileNotice {
    let what = "its channels, slices and frames, which do not add up to the file's pages".into();
    FileNotice::NotUnderstood { what, outcome: "the pages are read as they are stored" }
}
