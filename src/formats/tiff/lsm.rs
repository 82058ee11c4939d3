//! Zeiss's LSM, in which a directory holds all the channels of one slice.

use std::sync::Arc;

use tiff::tags::Tag;

use super::layout::Layout;
use super::series::{Series, StoredPage, axes_do_not_add_up};
use super::tags::{Tags, decode_field};
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::picture::{Axis, Calibration, Channel};

pub const LSM_INFO: Tag = Tag::Unknown(34412);

// Offsets in that tag's structure.
const SLICE_COUNT: usize = 16;
const FRAME_COUNT: usize = 24;
const VOXEL_SIZE: usize = 40;
const SCAN_TYPE: usize = 88;
const CHANNELS_OFFSET: usize = 108;
const INTERVAL: usize = 112;
/// In the other kinds of scan, the rows are depths or times.
const PLANE_SCANS: [u64; 4] = [0, 3, 6, 7];

/// Each position of the stage, or tile of a mosaic, is an image.
pub fn series(first: &Tags, layouts: &[Arc<Layout>], notices: &mut Vec<FileNotice>) -> Caused<Vec<Series>> {
    if first.tiff.bytes > u32::MAX.into() {
        return Err("Greyscope does not read LSM files of over 4 GB, whose offsets wrap around".into());
    }
    let structure = first.bytes(LSM_INFO)?;
    let number = |offset: usize, width: usize| {
        structure.get(offset..offset + width).map_or(0, |bytes| first.tiff.unsigned(bytes))
    };
    let real = |offset: usize| f64::from_bits(number(offset, 8));
    let pages = StoredPage::all_in_each(layouts, true)?;
    let axes = [
        (Axis::C, layouts.first().map_or(1, |layout| layout.band_count(true))),
        (Axis::Z, number(SLICE_COUNT, 4).max(1) as usize),
        (Axis::T, number(FRAME_COUNT, 4).max(1) as usize),
    ];
    let page_count = axes.iter().fold(1usize, |count, (_, length)| count.saturating_mul(*length));
    let is_plane_scan = PLANE_SCANS.contains(&number(SCAN_TYPE, 2));
    if !is_plane_scan || !pages.len().is_multiple_of(page_count) || !pages.iter().all(|page| page.is_like(&pages[0])) {
        notices.push(axes_do_not_add_up());
        return Ok(Series::runs(&pages));
    }
    let [x, y, z] = [0, 8, 16].map(|offset| real(VOXEL_SIZE + offset) * 1e6);
    let channels = channels(first, number(CHANNELS_OFFSET, 4)).filter(|channels| channels.len() == axes[0].1);
    let mut all = Vec::new();
    for pages in pages.chunks(page_count) {
        let mut series = Series::plain(pages.into());
        series.set_axes(&axes);
        series.has_stated_size = true;
        let metadata = &mut series.info.metadata;
        let spacing = Some(z).filter(|z| z.is_normal() && *z > 0.0 && axes[1].1 > 1);
        metadata.calibration = Calibration::new(x, y, "µm").map(|size| Calibration { z: spacing, ..size });
        metadata.interval =
            Some(real(INTERVAL)).filter(|seconds| seconds.is_normal() && *seconds > 0.0 && axes[2].1 > 1);
        metadata.channels = channels.clone().unwrap_or_default();
        all.push(series);
    }
    Ok(all)
}

/// The block has four bytes of colour for each channel, and then each name after its length.
fn channels(tags: &Tags, offset: u64) -> Option<Vec<Channel>> {
    let header = tags.words_at(Some(offset).filter(|offset| *offset != 0)?, 5).ok()?;
    let [size, count, _, colours_start, names_start] = header[..] else { return None };
    let block = tags.tiff.read(offset, size).ok()?;
    let mut names = block.get(names_start as usize..)?;
    let mut channels = Vec::new();
    for &[red, green, blue, _] in block.get(colours_start as usize..)?.as_chunks().0.iter().take(count as usize) {
        let length = tags.tiff.unsigned(names.split_off(..4)?);
        let name = decode_field(names.split_off(..length as usize)?);
        channels.push(Channel { name, lut: Some(Channel::lut_of([red, green, blue])), ..Channel::default() });
    }
    Some(channels)
}
