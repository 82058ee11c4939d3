//! tifffile's description, which gives the shape of the array that the pages came from.

use std::sync::Arc;

use serde::Deserialize;
use tiff::tags::Tag;

use super::layout::Layout;
use super::series::{Series, StoredPage, axes_do_not_add_up};
use super::tags::TiffFile;
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::picture::Axis;

#[derive(Deserialize)]
pub struct Shape {
    #[serde(rename = "shape")]
    lengths: Vec<usize>,
    #[serde(default)]
    axes: String,
    #[serde(default)]
    name: String,
    /// Only the first page has a directory.
    #[serde(default)]
    truncated: bool,
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

impl Shape {
    /// Older versions wrote `shape=(2, 3, 4)`.
    pub fn parse(description: &str) -> Option<Self> {
        match description.trim().strip_prefix("shape=(") {
            Some(rest) => serde_json::from_str(&format!("{{\"shape\": [{}]}}", rest.trim_end_matches([')', ',']))).ok(),
            None => serde_json::from_str(description).ok(),
        }
    }

    /// The image that starts with the first of these directories, and how many of them it takes.
    fn series(
        &self,
        tiff: TiffFile,
        layouts: &[Arc<Layout>],
        notices: &mut Vec<FileNotice>,
    ) -> Caused<Option<(Series, usize)>> {
        let first = &layouts[0];
        let raster = &first.raster;
        let letters = self.axes.chars().chain(std::iter::repeat('Q'));
        let mut dimensions: Vec<(char, usize)> = letters.zip(self.lengths.iter().copied()).collect();
        dimensions.retain(|(_, length)| *length != 1);

        // The last dimensions are those of one directory.
        let samples = [raster.channels];
        let sides = [raster.size.height, raster.size.width];
        let mut own = if raster.planar { [&samples[..], &sides].concat() } else { [&sides[..], &samples].concat() };
        own.retain(|length| *length != 1);
        let own_dimensions = dimensions.split_off(dimensions.len().saturating_sub(own.len()));
        if !own_dimensions.iter().map(|(_, length)| length).eq(&own) {
            return Ok(None);
        }
        let sample_dimension = if raster.planar { own_dimensions.first() } else { own_dimensions.last() };
        let sample_letter = sample_dimension.filter(|_| raster.channels > 1).map_or('S', |(letter, _)| *letter);
        let colours_are_channels = "CZT".contains(sample_letter);

        let count = dimensions.iter().fold(1usize, |count, (_, length)| count.saturating_mul(*length));
        let end =
            first.start_if_raw().map(|start| start.saturating_add(raster.total_bytes().saturating_mul(count) as u64));
        // Older versions did not say that they had left the directories out.
        let is_truncated =
            count > 1 && end.is_some_and(|end| self.truncated || layouts.len() == 1 && end <= tiff.bytes);
        let pages = match layouts.get(..count) {
            _ if is_truncated => StoredPage::consecutive(first, count, colours_are_channels)?,
            Some(own) if count > 0 => StoredPage::all_in_each(own, colours_are_channels)?,
            _ => return Ok(None),
        };
        if !pages.iter().all(|page| page.is_like(&pages[0])) {
            return Ok(None);
        }
        let band_count = first.band_count(colours_are_channels);
        if band_count > 1 {
            dimensions.push((if colours_are_channels { sample_letter } else { 'C' }, band_count));
        }
        let mut series = Series::plain(pages);
        set_axes(&mut series, &dimensions, notices);
        series.info.metadata.name = self.name.clone();
        if ["unit", "spacing", "PhysicalSizeX"].iter().any(|key| self.others.contains_key(*key)) {
            let what = "the sizes in its JSON description, which follow no standard".into();
            FileNotice::NotUnderstood { what, outcome: "the image has no calibration" }.add_once(notices);
            series.info.metadata.calibration = None;
        }
        if !self.others.is_empty() {
            series.info.metadata.note_unkept("the image's description");
        }
        Ok(Some((series, if is_truncated { 1 } else { count })))
    }
}

/// Dimensions without a known letter take the axes that are left, in ImageJ's order.
fn set_axes(series: &mut Series, dimensions: &[(char, usize)], notices: &mut Vec<FileNotice>) {
    let named = |letter: char| Axis::OF_PAGES.into_iter().find(|axis| axis.letter() == letter);
    let is_named = |axis: Axis| dimensions.iter().any(|(letter, _)| named(*letter) == Some(axis));
    let unnamed_count = dimensions.iter().filter(|(letter, _)| named(*letter).is_none()).count();
    let mut free: Vec<Axis> = [Axis::Z, Axis::T, Axis::C].into_iter().filter(|axis| !is_named(*axis)).collect();
    free.truncate(unnamed_count);
    free.sort_by_key(|axis| [Axis::T, Axis::Z, Axis::C].iter().position(|other| other == axis));
    let mut axes = Vec::new();
    for (letter, length) in dimensions.iter().rev() {
        axes.extend(named(*letter).or_else(|| free.pop()).map(|axis| (axis, *length)));
    }
    if !series.set_axes(&axes) {
        return axes_do_not_add_up().add_once(notices);
    }
    series.info.metadata.z_is_depth &= is_named(Axis::Z);
    if dimensions.iter().any(|(letter, _)| "XY".contains(*letter)) {
        let what = "an array whose X and Y are not its last axes".into();
        FileNotice::NotUnderstood { what, outcome: "the pages are read as they are stored" }.add_once(notices);
    } else if unnamed_count > usize::from(!is_named(Axis::Z)) {
        let outcome = "they are taken as frames, slices and channels, as far as those are free";
        FileNotice::NotUnderstood { what: "what the array's axes are".into(), outcome }.add_once(notices);
    }
}

/// Each array that was written is an image. Its first directory has its description.
pub fn series(tiff: TiffFile, mut layouts: &[Arc<Layout>], notices: &mut Vec<FileNotice>) -> Caused<Vec<Series>> {
    let mut all = Vec::new();
    while let Some(first) = layouts.first() {
        let Some(shape) = Shape::parse(&tiff.tags_at(first.offset)?.text(Tag::ImageDescription)?) else { break };
        let Some((series, count)) = shape.series(tiff, layouts, notices)? else {
            axes_do_not_add_up().add_once(notices);
            break;
        };
        layouts = &layouts[count..];
        // A stack that was written page by page is still one stack.
        match all.last_mut() {
            Some(Written::Pages(pages)) if series.pages.len() == 1 && shape.name.is_empty() => {
                pages.extend(series.pages)
            }
            _ if series.pages.len() == 1 && shape.name.is_empty() && shape.others.is_empty() => {
                all.push(Written::Pages(series.pages))
            }
            _ => all.push(Written::Array(Box::new(series))),
        }
    }
    all.push(Written::Pages(StoredPage::all_in_each(layouts, false)?));
    let images = |written: Written| match written {
        Written::Pages(pages) => Series::runs(&pages),
        Written::Array(series) => vec![*series],
    };
    Ok(all.into_iter().flat_map(images).collect())
}

enum Written {
    Pages(Vec<StoredPage>),
    Array(Box<Series>),
}
