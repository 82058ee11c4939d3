//! Tags that say what a TIFF's stored numbers mean: GDAL's, gel scanners' and DigitalMicrograph's.

use std::sync::Arc;

use tiff::tags::Tag;

use super::series::Series;
use super::tags::Tags;
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::formats::meaning::{Mapping, Meaning};
use crate::formats::raster::{Colour, Number};
use crate::picture::Axis;

pub const GDAL_NO_DATA: Tag = Tag::Unknown(42113);
const GDAL_METADATA: Tag = Tag::Unknown(42112);
const GEL_CODING: Tag = Tag::Unknown(33445);
const GEL_SCALE: Tag = Tag::Unknown(33446);
const GEL_SQUARE_ROOT: usize = 2;
const GEL_LINEAR: usize = 128;
const GATAN_VALUE_ORIGIN: Tag = Tag::Unknown(65024);
const GATAN_VALUE_SCALE: Tag = Tag::Unknown(65025);

/// What the tags say of each channel of an image.
pub fn apply(first: &Tags, series: &mut Series, notices: &mut Vec<FileNotice>) -> Caused<()> {
    if first.real(GATAN_VALUE_SCALE).is_some_and(|scale| scale != 1.0)
        || first.real(GATAN_VALUE_ORIGIN).is_some_and(|origin| origin != 0.0)
    {
        notices.push(FileNotice::values_as_stored("DigitalMicrograph's calibration of the values"));
    }
    let raster = series.pages[0].layout.raster.clone();
    let marker = first.text(GDAL_NO_DATA)?.trim().parse::<f64>().ok().filter(|marker| marker.is_finite());
    if raster.colour != Colour::Grey {
        if marker.is_some() {
            notices.push(FileNotice::values_as_stored("a marker for missing pixels in a colour picture"));
        }
        return Ok(());
    }
    // The text has more digits than a sample, or too few for the largest float.
    let is_single = (raster.number, raster.bits) == (Number::Float, 32);
    let marker = marker.map(|marker| if is_single { single_precision(marker) } else { marker });
    let gel = gel_mapping(first, notices)?;
    let gdal_text = first.text(GDAL_METADATA)?;
    let gdal = roxmltree::Document::parse(&gdal_text).ok();
    let mut meanings = Vec::new();
    for channel in 0..series.info.extent.along(Axis::C) {
        let mapping = gel.clone().or(gdal.as_ref().map(|document| gdal_mapping(document, channel)));
        let missing = marker.map(|marker| marker..=marker);
        meanings.push(Meaning { mapping: mapping.unwrap_or(Mapping::IDENTITY), missing });
    }
    series.add_meanings(meanings);
    Ok(())
}

fn single_precision(marker: f64) -> f64 {
    let is_largest = (marker.abs() / f64::from(f32::MAX) - 1.0).abs() < 1e-5;
    if is_largest { f64::from(f32::MAX).copysign(marker) } else { f64::from(marker as f32) }
}

fn gdal_mapping(document: &roxmltree::Document, channel: usize) -> Mapping {
    let sample = channel.to_string();
    let item = |role: &str| {
        let is_it =
            |node: &roxmltree::Node| node.attribute("role") == Some(role) && node.attribute("sample") == Some(&sample);
        document.descendants().find(is_it)?.text()?.trim().parse::<f64>().ok().filter(|number| number.is_finite())
    };
    Mapping::Linear {
        slope: item("scale").filter(|scale| *scale != 0.0).unwrap_or(1.0),
        intercept: item("offset").unwrap_or(0.0),
    }
}

/// Molecular Dynamics' scanners put these tags in the first directory, or in a second one without pixels.
fn gel_mapping(first: &Tags, notices: &mut Vec<FileNotice>) -> Caused<Option<Mapping>> {
    let second = if first.next == 0 { None } else { first.tiff.tags_at(first.next).ok() };
    let Some(tags) = [Some(first), second.as_ref()].into_iter().flatten().find(|tags| tags.has(GEL_CODING)) else {
        return Ok(None);
    };
    let scale = tags.real(GEL_SCALE).filter(|scale| scale.is_normal()).unwrap_or(1.0);
    Ok(match tags.number(GEL_CODING, 0)? {
        GEL_SQUARE_ROOT => Some(Mapping::Curve(Arc::new(move |stored| stored * stored * scale))),
        GEL_LINEAR => Some(Mapping::Linear { slope: scale, intercept: 0.0 }),
        _ => {
            notices.push(FileNotice::values_as_stored("the gel scanner's coding"));
            None
        }
    })
}
