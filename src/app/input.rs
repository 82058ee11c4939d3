//! The page of the input that is in memory. The other open images take none.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::display::{Planes, Spreads};
use super::source::Source;
use crate::engine::Control;
use crate::error::Result;
use crate::figure::{Spread, is_overlaid};
use crate::formats::{FileNotice, Picture, Sky};
use crate::picture::{Axis, Info, PagePosition, Region, Size, Summary};
use crate::source::{BlockLimits, Cached, FileImage};

/// A page with more pixels is not loaded. It is shown from an overview, with about so many pixels a side.
const MOST_LOADED_PIXELS: usize = 200_000_000;
const OVERVIEW_SIDE: usize = 1024;

/// What the user wants to see.
#[derive(Clone, PartialEq)]
pub struct Choice {
    pub source: Source,
    /// Which of the file's images.
    pub image: usize,
    /// None is for a page that has content. In an overlay, its channel is the one that is adjusted and measured.
    pub page: Option<PagePosition>,
}

#[derive(Clone)]
pub struct Input {
    pub source: Source,
    /// Kept open, so that what is saved comes from the same file as what is shown.
    pub picture: Arc<Picture>,
    pub image: usize,
    /// That image, with the pages and statistics that the preview has needed.
    pub pixels: Arc<Cached>,
    pub sky: Option<Arc<Sky>>,
    pub position: PagePosition,
    /// The channels that are loaded, of which `planes` may hold only overviews.
    pub channels: Range<usize>,
    pub planes: Planes,
    /// Of the plane at `position`.
    pub summary: Summary,
    /// Of each channel that has been shown.
    pub spreads: Spreads,
    pub notices: Vec<FileNotice>,
}

impl Choice {
    pub fn of(source: Source) -> Self {
        Self { source, image: 0, page: None }
    }
}

/// Those that are shown together with this one.
pub fn channels_beside(info: &Info, channel: usize, wants_overlay: bool) -> Range<usize> {
    if wants_overlay && is_overlaid(info) { 0..info.extent.along(Axis::C) } else { channel..channel + 1 }
}

impl Input {
    /// What `earlier` has of the same file is used again.
    pub fn load(choice: Choice, wants_overlay: bool, earlier: Option<Self>) -> Result<Self> {
        let mut input = match earlier.filter(|earlier| earlier.source == choice.source) {
            Some(earlier) if earlier.image == choice.image => earlier,
            Some(earlier) => Self::without_page(&choice, earlier.picture),
            None => Self::without_page(&choice, Arc::new(choice.source.open()?)),
        };
        input.position = choice.page.unwrap_or_default();
        input.channels = channels_beside(input.info(), input.position.c, wants_overlay);
        let is_huge = input.size().area() > MOST_LOADED_PIXELS;
        for channel in input.channels.clone().filter(|_| !is_huge) {
            if !input.spreads.contains_key(&channel) {
                let spread = Spread::of_channel(&*input.pixels, channel, &Control::default())?;
                input.spreads.insert(channel, Arc::new(spread));
            }
        }
        if let (None, Some(spread)) = (choice.page, input.spreads.get(&0)) {
            input.position = spread.page_with_content;
        }

        input.planes.clear();
        for channel in input.channels.clone() {
            let page = input.position.with(Axis::C, channel);
            let region = Region::in_page(page, input.size().whole());
            let overview = if is_huge { input.picture.read_overview(input.image, page, OVERVIEW_SIDE)? } else { None };
            let plane = match overview {
                Some(overview) => Arc::new(overview),
                None => input.pixels.read_and_keep(region, &Control::default())?.cut_to(region)?.plane().clone(),
            };
            input.spreads.entry(channel).or_insert_with(|| Arc::new(Spread::of_plane(&plane)));
            input.planes.insert(channel, plane);
        }
        input.summary = input.planes[&input.position.c].summary();
        input.notices = input.picture.notices();
        Ok(input)
    }

    fn without_page(choice: &Choice, picture: Arc<Picture>) -> Self {
        Self {
            source: choice.source.clone(),
            image: choice.image,
            pixels: cached(&picture, choice.image),
            sky: Sky::of(&picture.images()[choice.image].metadata).map(Arc::new),
            position: PagePosition::default(),
            channels: 0..0,
            planes: BTreeMap::new(),
            summary: Summary::EMPTY,
            spreads: BTreeMap::new(),
            notices: Vec::new(),
            picture,
        }
    }

    pub fn forget_kept_pages(&mut self) {
        self.pixels = cached(&self.picture, self.image);
    }

    pub fn info(&self) -> &Info {
        &self.picture.images()[self.image]
    }

    pub fn size(&self) -> Size {
        self.info().extent.page_size()
    }

    pub fn choice(&self) -> Choice {
        Choice { source: self.source.clone(), image: self.image, page: Some(self.position) }
    }

    pub fn is_overview(&self) -> bool {
        self.planes[&self.position.c].size() != self.size()
    }

    /// The slices, or else the frames, if it has several.
    pub fn stack_axis(&self) -> Option<Axis> {
        [Axis::Z, Axis::T].into_iter().find(|&axis| self.info().extent.along(axis) > 1)
    }

    pub fn is_medical(&self) -> bool {
        ["DICOM", "NIfTI"].contains(&self.picture.format.name)
    }

    /// Whether its values look like Hounsfield units, in which air is -1000.
    pub fn is_ct(&self) -> bool {
        let least = self.spreads[&self.position.c].range.0;
        let calibration = self.info().metadata.calibration.as_ref();
        let is_in_millimetres = calibration.is_some_and(|calibration| calibration.unit == "mm");
        self.picture.format.name == "DICOM" && least < 0.0 || is_in_millimetres && (-3100.0..-500.0).contains(&least)
    }
}

fn cached(picture: &Arc<Picture>, index: usize) -> Arc<Cached> {
    Cached::new(Arc::new(FileImage { picture: picture.clone(), index }), BlockLimits::new(None))
}
