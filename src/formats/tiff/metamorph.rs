//! MetaMorph's stacks, whose planes all follow one directory, and its pixel size.

use std::sync::Arc;

use tiff::tags::Tag;

use super::layout::Layout;
use super::series::{Series, StoredPage};
use super::tags::{Tags, decode_field};
use crate::formats::cause::Caused;
use crate::picture::{Axis, Calibration};

/// Pairs of a key and a value or its offset.
pub const SETTINGS: Tag = Tag::Unknown(33628);
/// Six numbers for each plane: its distance from the next as a ratio, and the days and milliseconds of two times.
const PLANES: Tag = Tag::Unknown(33629);
const IS_CALIBRATED: u64 = 3;
const PIXEL_WIDTH: u64 = 4;
const PIXEL_HEIGHT: u64 = 5;
const UNIT: u64 = 6;

/// None unless the directory stands for several planes.
pub fn stack(first: &Tags) -> Caused<Option<Series>> {
    let count = first.count(PLANES);
    if count < 2 {
        return Ok(None);
    }
    let layout = Arc::new(Layout::read(first, true)?);
    if layout.start_if_raw().is_none() {
        return Err("Greyscope does not read compressed MetaMorph stacks".into());
    }
    let mut series = Series::plain(StoredPage::consecutive(&layout, count, false)?);
    let table = first.words_at(first.offset_of(PLANES), 6 * count)?;
    let planes = table.as_chunks::<6>().0;
    let distances: Vec<f64> = planes.iter().map(|plane| (plane[0] as i32 as f64 / plane[1] as f64).abs()).collect();
    let times: Vec<f64> = planes.iter().map(|plane| 86400.0 * plane[2] as f64 + plane[3] as f64 / 1000.0).collect();
    let info = &mut series.info;
    info.metadata.calibration = calibration(first);
    if distances.iter().all(|distance| distance.is_normal()) {
        info.metadata.z_is_depth = true;
        if let Some(calibration) = &mut info.metadata.calibration {
            calibration.z = Some(distances[0]).filter(|first| distances.iter().all(|other| other == first));
        }
    } else if times.windows(2).all(|pair| pair[0] < pair[1]) {
        info.extent = info.extent.with(Axis::Z, 1).with(Axis::T, count);
        info.metadata.interval = Some((times[count - 1] - times[0]) / (count - 1) as f64);
    }
    Ok(Some(series))
}

pub fn calibration(tags: &Tags) -> Option<Calibration> {
    let settings = tags.words_at(tags.offset_of(SETTINGS), 2 * tags.count(SETTINGS)).ok()?;
    let setting = |key: u64| settings.as_chunks().0.iter().find(|[own, _]| *own == key).map(|[_, value]| *value);
    let ratio = |key: u64| tags.words_at(setting(key)?, 2).ok().map(|halves| halves[0] as f64 / halves[1] as f64);
    setting(IS_CALIBRATED).filter(|is_on| *is_on != 0)?;
    let unit_length = tags.words_at(setting(UNIT)?, 1).ok()?[0];
    let unit = tags.tiff.read(setting(UNIT)? + 4, unit_length.min(32)).ok()?;
    Calibration::new(ratio(PIXEL_WIDTH)?, ratio(PIXEL_HEIGHT)?, &decode_field(&unit))
}

/// Later versions, called MetaSeries, put properties in the description.
pub fn series_calibration(description: &str) -> Option<Calibration> {
    let property = |name: &str| {
        let (_, rest) = description.split_once(&format!("id=\"spatial-calibration-{name}\""))?;
        rest.split_once("value=\"")?.1.split('"').next()
    };
    property("state").filter(|state| *state == "on")?;
    Calibration::new(property("x")?.parse().ok()?, property("y")?.parse().ok()?, property("units")?)
}
