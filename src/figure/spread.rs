//! How a channel's values are spread, from which its display range and its first page are chosen.

use super::DisplayWindow;
use crate::control::Control;
use crate::error::Result;
use crate::picture::{
    Axis, Extent, Histogram, Info, Metadata, PagePosition, Plane, Rect, Reducer, Region, SampleType, Summary, Swatch,
};
use crate::source::Source;

/// So many pixels of a long channel are read, from between the least and the most pages.
const READ_PIXELS: usize = 32 << 20;
const LEAST_PAGES: usize = 3;
const MOST_PAGES: usize = 32;
/// A page has content if its contrast is this share of the best page's.
const ENOUGH_CONTRAST: f64 = 0.8;
const ENOUGH_CONTRAST_AT_THE_START: f64 = 0.7;

pub struct Spread {
    pub histogram: Histogram,
    /// It takes in the 0.1 to the 99.9 percentile of each page that was looked at.
    pub bulk: (f64, f64),
    /// The least and the greatest value of those pages.
    pub range: (f64, f64),
    pub sample_type: SampleType,
    pub page_with_content: PagePosition,
}

impl Spread {
    pub fn of_plane(plane: &Plane) -> Self {
        let histogram = Histogram::of_plane(plane);
        let range = plane.summary().range();
        let bulk = histogram.bulk().unwrap_or(range);
        Self { histogram, bulk, range, sample_type: plane.sample_type(), page_with_content: PagePosition::default() }
    }

    /// From pages that are spread over all its slices and frames.
    pub fn of_channel(source: &dyn Source, channel: usize, control: &Control) -> Result<Self> {
        let info = source.info();
        let whole: Rect = info.extent.page_size().whole();
        let pages = sampled_pages(info.extent, channel);
        let mut histogram = Histogram::default();
        let mut summary = Summary::EMPTY;
        let mut bulk: Option<(f64, f64)> = None;
        let mut contrasts = Vec::new();
        for &page in &pages {
            control.check()?;
            let block = source.read(Region::in_page(page, whole), control)?;
            let rect = block.locate(page, whole);
            let swatch = Swatch { plane: block.plane(), rect, of_pixels: whole.area() * pages.len(), seed: 0 };
            let own: Histogram = Histogram::of(&swatch);
            if let Some((least, most)) = own.bulk() {
                bulk = Some(bulk.map_or((least, most), |(low, high)| (low.min(least), high.max(most))));
            }
            contrasts.push((page, own.bulk().map_or(0.0, |(least, most)| most - least)));
            summary = summary.merged(block.plane().summary_of(rect));
            histogram = histogram.merged(own);
        }

        Ok(Self {
            histogram,
            bulk: bulk.unwrap_or(summary.range()),
            range: summary.range(),
            sample_type: info.sample_type,
            page_with_content: page_with_content(info, &contrasts),
        })
    }

    /// The file's own window, or else all of 8 bits, or else the bulk.
    pub fn first_window(&self, metadata: &Metadata, channel: usize) -> DisplayWindow {
        let stored = metadata.window_of(channel).filter(|(black, white)| black < white && (white - black).is_finite());
        let (black, white) =
            stored.unwrap_or(if self.sample_type == SampleType::U8 { (0.0, 255.0) } else { self.bulk });
        DisplayWindow { black, white, inverted: metadata.shown_inverted }
    }
}

/// A volume opens near its middle and a series at its start, unless other pages have far more contrast.
fn page_with_content(info: &Info, contrasts: &[(PagePosition, f64)]) -> PagePosition {
    let best = contrasts.iter().map(|(_, contrast)| *contrast).fold(0.0, f64::max);
    let slices = info.extent.along(Axis::Z);
    let (first, first_contrast) = contrasts[0];
    if !(info.metadata.z_is_depth && slices > 1) && first_contrast >= ENOUGH_CONTRAST_AT_THE_START * best {
        return first;
    }
    let with_content = contrasts.iter().filter(|(_, contrast)| *contrast >= ENOUGH_CONTRAST * best);
    with_content.map(|(page, _)| *page).min_by_key(|page| (page.t, page.z.abs_diff(slices / 2))).unwrap_or(first)
}

/// Half of them go through the slices of the first frame, and the others through the frames at the middle slice.
fn sampled_pages(extent: Extent, c: usize) -> Vec<PagePosition> {
    let slices = extent.along(Axis::Z);
    let frames = extent.along(Axis::T);
    let affordable = (READ_PIXELS / extent.page_size().area()).clamp(LEAST_PAGES, MOST_PAGES);
    let per_axis = if slices > 1 && frames > 1 { affordable.div_ceil(2) } else { affordable };
    let places = |length: usize| {
        let count = per_axis.min(length);
        (0..count).map(move |index| index * (length - 1) / (count - 1).max(1))
    };
    let mut pages: Vec<PagePosition> = places(slices).map(|z| PagePosition { t: 0, c, z }).collect();
    pages.extend(places(frames).map(|t| PagePosition { t, c, z: slices / 2 }));
    pages.sort();
    pages.dedup();
    pages
}
