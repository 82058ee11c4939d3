//! Finds a TIFF's images, by whichever description it has.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tiff::tags::Tag;

use super::layout::Layout;
use super::series::{Series, StoredPage};
use super::tags::{Tags, TiffFile};
use super::{imagej, ome};
use crate::formats::cause::{Caused, TRUNCATED};
use crate::formats::raster::Fidelity;
use crate::formats::{Band, Contents, FileNotice, Reader, history_in};
use crate::picture::Placement;

/// Tags whose contents no output carries.
const UNKEPT_TAGS: &[(u16, &str)] = &[
    (330, "the sub-images"),
    (33550, "the GeoTIFF position"),
    (33628, "MetaMorph's metadata"),
    (34118, "the Zeiss microscope's metadata"),
    (34264, "the GeoTIFF position"),
    (34412, "the Zeiss LSM metadata"),
    (34682, "the FEI microscope's metadata"),
    (42113, "the value that marks missing data"),
    (51123, "Micro-Manager's metadata"),
];

struct TiffReader {
    images: Vec<Vec<StoredPage>>,
    reads_rows: Vec<bool>,
}

impl Reader for TiffReader {
    fn reads_rows(&self, image: usize) -> bool {
        self.reads_rows[image]
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        self.images[band.image][band.page].read(file, band.rows.clone(), target)
    }
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let tiff = TiffFile::open(file)?;
    let first = tiff.tags_at(tiff.first_directory)?;
    let mut notices = Vec::new();
    let mut unkept: Vec<&str> = Vec::new();
    let all_series = find_series(&first, &mut notices, &mut unkept)?;
    for (tag, what) in UNKEPT_TAGS {
        if first.has(Tag::from_u16_exhaustive(*tag)) {
            unkept.push(what);
        }
    }
    let history: Vec<String> = history_in(&first.text(Tag::Software)?).collect();

    let mut images = Vec::new();
    let mut reader = TiffReader { images: Vec::new(), reads_rows: Vec::new() };
    for Series { mut info, pages } in all_series {
        info.follow(Placement::turned(info.extent, pages[0].layout.orientation));
        info.metadata.placements.clear();
        info.metadata.history = history.clone();
        for what in &unkept {
            info.metadata.note_unkept(what);
        }
        for notice in pages.iter().flat_map(StoredPage::notices) {
            notice.add_once(&mut notices);
        }
        images.push(info);
        reader.reads_rows.push(pages.iter().all(StoredPage::reads_rows));
        reader.images.push(pages);
    }
    Ok(Contents::new(images, notices, reader))
}

fn find_series(first: &Tags, notices: &mut Vec<FileNotice>, unkept: &mut Vec<&str>) -> Caused<Vec<Series>> {
    let descriptions = first.texts(Tag::ImageDescription)?;
    let ome = descriptions.iter().find_map(|text| ome::parse(text));
    let imagej = descriptions.iter().find_map(|text| imagej::Description::parse(text));
    if let (Some(description), None) = (&imagej, &ome)
        && let Some(pages) = consecutive_pages(first, description)?
    {
        return Ok(vec![description.series(first, pages, notices)?]);
    }
    let layouts = Layout::read_all(first.tiff, imagej.is_some() || ome.is_some())?;
    if layouts.iter().any(Option::is_none) {
        unkept.push("the thumbnails and masks");
    }
    if let Some(series) = ome.as_ref().and_then(|document| ome::series(document, &layouts, notices)) {
        return Ok(series);
    }
    let layouts: Vec<Arc<Layout>> = layouts.into_iter().flatten().collect();
    let samples = first.number(Tag::SamplesPerPixel, 1)?;
    let has_channels = imagej.as_ref().is_some_and(|description| description.has_channels(samples));
    let pages = StoredPage::all_in_each(&layouts, has_channels)?;
    if let Some(description) = imagej.filter(|_| !pages.is_empty() && pages.iter().all(|page| page.is_like(&pages[0])))
    {
        return Ok(vec![description.series(first, pages, notices)?]);
    }
    // tifffile's note of the array's shape tells nothing that the pages do not.
    let is_shape = |text: &str| text.starts_with("{\"shape\": [") && text.matches(':').count() == 1;
    if descriptions.iter().any(|text| !text.trim().is_empty() && !is_shape(text)) {
        unkept.push("the image's description");
    }
    Ok(Series::runs(&pages))
}

/// Past 4 GB, ImageJ writes no directory after the first, or ones that cannot be right.
fn consecutive_pages(first: &Tags, description: &imagej::Description) -> Caused<Option<Vec<StoredPage>>> {
    let layout = Arc::new(Layout::read(first, true)?);
    let has_channels = description.has_channels(layout.raster.channels);
    let count = description.image_count() / layout.band_count(has_channels);
    let Some(start) = layout.start_if_raw().filter(|_| count > 1) else { return Ok(None) };
    let end = start.saturating_add((layout.raster.total_bytes() as u64).saturating_mul(count as u64));
    let is_past_offsets = !first.tiff.is_big && end > u32::MAX.into() && end <= first.tiff.bytes;
    if first.next != 0 && !is_past_offsets {
        return Ok(None);
    }
    let pages = StoredPage::consecutive(&layout, count, has_channels)?;
    if end > first.tiff.bytes { Err(TRUNCATED.into()) } else { Ok(Some(pages)) }
}
